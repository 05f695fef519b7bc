const { attempt, field, note, requestId, run, state } = require('../lib/inputs');
const { replyOutputs, send } = require('../lib/messages');

const fields = [
  ...run,
  attempt,
  field('goal', 'Goal', 'What a new run is for, in words for the approver. Default: its key.'),
  field('step', 'Finished Step', 'The step that has just finished, such as `check_order`.'),
  state,
  ...note,
  requestId,
];

module.exports = {
  key: 'save_checkpoint',
  noun: 'Checkpoint',
  display: {
    label: 'Save Checkpoint',
    description: "Saves a run's progress. With a new Run Key it opens the run, so start here.",
  },
  operation: {
    inputFields: fields,
    perform: (z, bundle) => send(z, bundle, 'checkpoint', fields),
    ...replyOutputs('running', 'Saved.'),
  },
};
