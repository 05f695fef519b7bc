const { attempt, requestId, run, state } = require('../lib/inputs');
const { replyOutputs, send } = require('../lib/messages');

const fields = [...run, attempt, { ...state, helpText: 'Last values for the record.' }, requestId];

module.exports = {
  key: 'complete_run',
  noun: 'Run',
  display: {
    label: 'Complete Run',
    description: 'Closes a run for good. A run that is left open goes silent and raises an alert.',
  },
  operation: {
    inputFields: fields,
    perform: (z, bundle) => send(z, bundle, 'complete', fields),
    ...replyOutputs('completed', 'The run is completed.'),
  },
};
