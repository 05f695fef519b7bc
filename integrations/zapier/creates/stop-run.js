const { attempt, effect, field, note, requestId, run, state, summary } = require('../lib/inputs');
const { effectKey, replyOutputs, send } = require('../lib/messages');

const reasons = {
  needs_approval: 'Needs approval',
  budget_cap: 'Reached its budget',
  context_limit: 'Ran out of context',
  error: 'Hit an error',
  shutdown: 'Was shut down',
  other: 'Other',
};

const fields = [
  ...run,
  attempt,
  field('reason', 'Reason', 'Why the run stops.', { choices: reasons, default: 'needs_approval' }),
  field('detail', 'Detail', 'What the approver should know. It goes in alerts.', { type: 'text' }),
  effect('What you want permission for, such as `refund`. Blank if the run only stops.', false),
  summary,
  field(
    'args',
    'Arguments',
    'With an Effect: the exact values to approve. Claim Run gives `amount` back as `args_amount`.',
    { dict: true },
  ),
  field('not_before', 'Not Before', 'Even when approved, the run waits until this time.', {
    type: 'datetime',
  }),
  state,
  ...note,
  requestId,
];

module.exports = {
  key: 'stop_run',
  noun: 'Run',
  display: {
    label: 'Stop Run or Ask for Approval',
    description:
      'Holds a run that Save Checkpoint opened, and alerts its approvers. This step does not ' +
      'wait: end the Zap here, and resume in another that starts with Run Ready to Resume.',
  },
  operation: {
    inputFields: fields,
    perform: (z, bundle) => send(z, bundle, 'stop', fields),
    ...replyOutputs('stopped', 'The run is held until a person approves.', effectKey),
  },
};
