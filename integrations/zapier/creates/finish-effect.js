const { attempt, effect, field, requestId, run } = require('../lib/inputs');
const { effectKey, replyOutputs, send } = require('../lib/messages');

const fields = [
  ...run,
  attempt,
  effect('The name that you gave to Begin Effect.'),
  field('result', 'Result', 'What came of it, such as the ID of the payment.', { dict: true }),
  requestId,
];

const outcome = field(
  'outcome',
  'Outcome',
  'Choose Failed only if it surely did not happen, since it may then be tried again.',
  { required: true, default: 'done', choices: { done: 'Done', failed: 'Failed' } },
);

const perform = (z, bundle) => {
  const chosen = String(bundle.inputData.outcome).trim().toLowerCase();
  if (!Object.hasOwn(outcome.choices, chosen)) {
    throw new z.errors.Error('Outcome must be done or failed.', 'invalid');
  }
  return send(z, bundle, `effect_${chosen}`, fields);
};

module.exports = {
  key: 'finish_effect',
  noun: 'Effect',
  display: {
    label: 'Finish Effect',
    description: 'Records how an effect ended. Put it right after the step that does it.',
  },
  operation: {
    inputFields: [outcome, ...fields],
    perform,
    ...replyOutputs('running', 'Recorded as done.', effectKey),
  },
};
