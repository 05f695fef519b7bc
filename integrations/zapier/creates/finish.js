const { field } = require('../lib/inputs');
const { effectKey, replyOutputs, send } = require('../lib/messages');

const fields = [
  field('permit', 'Permit', 'Map the Permit from Take Approval.', { required: true }),
  field('outcome', 'Outcome', 'Choose Failed only if it surely did not happen.', {
    default: 'done',
    choices: { done: 'Done', failed: 'Failed' },
  }),
  field('result', 'Result', 'What came of it, such as the ID of the payment.', { dict: true }),
];

module.exports = {
  key: 'finish',
  noun: 'Approval',
  display: {
    label: 'Finish Approved Job',
    description: 'Step 3 of 3. Records how the job ended. Put it right after the step that pays.',
  },
  operation: {
    inputFields: fields,
    perform: (z, bundle) => send(z, bundle, 'finish', fields),
    ...replyOutputs('completed', 'Recorded as done. The run is completed.', effectKey),
  },
};
