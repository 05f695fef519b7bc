const { effect, run } = require('../lib/inputs');
const { effectKey, replyOutputs, send } = require('../lib/messages');

const fields = [
  ...run,
  effect('The effect whose arguments you want. Default: the latest one proposed.', false),
];

module.exports = {
  key: 'claim_run',
  noun: 'Run',
  display: {
    label: 'Claim Run',
    description:
      'Resumes an approved run, and gives its state and the approved arguments. It halts the Zap ' +
      'if the run is not approved or is claimed already. Map its Attempt into every later step.',
  },
  operation: {
    inputFields: fields,
    perform: (z, bundle) => send(z, bundle, 'claim', fields),
    ...replyOutputs(
      'running',
      "The run is yours. Send this reply's `attempt` with every later step.",
      {
        ...effectKey,
        attempt: ['Attempt', 2, 'integer'],
        approved_by: ['Approved By', 'Dana Ruiz'],
        comment: ["Approver's Comment", 'Checked against the order.'],
        effect: ['Effect', 'refund'],
      },
    ),
  },
};
