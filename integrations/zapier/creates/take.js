const { run } = require('../lib/inputs');
const { effectKey, replyOutputs, send } = require('../lib/messages');

module.exports = {
  key: 'take',
  noun: 'Approval',
  display: {
    label: 'Take Approval',
    description:
      'Step 2 of 3. Gives the approved values, once. Put it right before the step that pays: it ' +
      'halts the Zap if that was denied, is not approved, or may have happened.',
  },
  operation: {
    inputFields: run,
    perform: (z, bundle) => send(z, bundle, 'take', run),
    ...replyOutputs('running', 'Go ahead, and then send finish with this permit.', {
      ...effectKey,
      effect: ['Effect', 'refund'],
      permit: ['Permit', 'sample-permit'],
      answer: ['Answer', ''],
      approved_by: ['Approved By', 'Dana Ruiz'],
      comment: ["Approver's Comment", 'Checked against the order.'],
    }),
  },
};
