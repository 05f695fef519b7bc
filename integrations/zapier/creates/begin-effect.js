const { attempt, effect, field, run, summary } = require('../lib/inputs');
const { effectKey, replyOutputs, send } = require('../lib/messages');

const fields = [
  ...run,
  attempt,
  effect('A name for the thing that must happen only once in this run, such as `refund`.'),
  summary,
  field(
    'args',
    'Arguments',
    'What the effect acts on, such as an amount. If it was proposed, leave this empty: ' +
      'anything other than the approved values halts the Zap.',
    { dict: true },
  ),
];

const carryOn = field(
  'carry_on_if_done',
  'Carry On if Already Done',
  'If true, an effect that was done before gives Proceed = false and its result, and the Zap ' +
    'goes on. **The next step must then be Paths or a Filter on Proceed, or the effect happens ' +
    'twice.** Every other refusal still halts.',
  { type: 'boolean', default: 'false' },
);

const isAlreadyDone = ({ status, data }) => status === 409 && data.code === 'already_done';

const perform = (z, bundle) => {
  // A mapped value can arrive as text, and "false" is truthy.
  const wanted = /^(true|yes|1)$/i.test(String(bundle.inputData[carryOn.key]).trim());
  return send(z, bundle, 'effect_begin', fields, wanted ? isAlreadyDone : undefined);
};

module.exports = {
  key: 'begin_effect',
  noun: 'Effect',
  display: {
    label: 'Begin Effect',
    description:
      'Asks to do something that must not happen twice, such as a payment. Put it right before ' +
      'that step: it halts the Zap if the effect was done, or may have been.',
  },
  operation: {
    inputFields: [...fields, carryOn],
    perform,
    ...replyOutputs(
      'running',
      'Go ahead, and then report effect_done or effect_failed.',
      effectKey,
    ),
  },
};
