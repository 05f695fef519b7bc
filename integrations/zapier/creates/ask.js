const { effect, field, summary } = require('../lib/inputs');
const { effectKey, replyOutputs, send } = require('../lib/messages');

const fields = [
  field('key', 'Run Key', 'Your own name for this job, such as `order-1042`.', { required: true }),
  effect('What you want permission for, such as `refund`.', false),
  summary,
  field('args', 'Arguments', 'The values to approve. Take gives `amount` back as `args_amount`.', {
    dict: true,
  }),
  field('editable', 'Editable', 'The arguments that the approver may change, such as `amount`.'),
  field('question', 'Question', 'Something for the approver to answer. Take gives the Answer.'),
  field('options', 'Options', 'The answers to choose from, one a line.', { type: 'text' }),
  field('labels', 'Labels', 'One `name: value` a line, to find the run by.', { type: 'text' }),
];

module.exports = {
  key: 'ask',
  noun: 'Approval',
  display: {
    label: 'Ask for Approval',
    description:
      'Step 1 of 3. Holds a job and alerts its approvers. End the Zap here, and go on in ' +
      'another that starts with Run Approved.',
  },
  operation: {
    inputFields: fields,
    perform: (z, bundle) => send(z, bundle, 'ask', fields),
    ...replyOutputs('stopped', 'Asked. The run is held until a person approves.', effectKey),
  },
};
