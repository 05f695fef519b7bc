const { field } = require('../lib/inputs');
const { flattenRun, listRuns, runOutputs } = require('../lib/runs');

const perform = async (z, bundle) => {
  const key = String(bundle.inputData.key ?? '').trim();
  // Without a key, the list would be of every run.
  if (!key) {
    throw new z.errors.Error('Run Key is blank. Check the field that is mapped to it.', 'invalid');
  }
  return (await listRuns(z, bundle, { key })).items.map(flattenRun);
};

module.exports = {
  key: 'find_run',
  noun: 'Run',
  display: { label: 'Find Run', description: 'Finds a run by its key.' },
  operation: {
    inputFields: [
      field('key', 'Run Key', 'The whole key, such as `order-1042`.', { required: true }),
    ],
    perform,
    ...runOutputs(),
  },
};
