// Input fields that several actions have.

const field = (key, label, helpText, more = {}) => ({ key, label, helpText, ...more });

const run = [
  field('key', 'Run Key', 'Your own name for this job, such as `order-1042`. Give this or Run ID.'),
  field(
    'run_id',
    'Run ID',
    'Used when Run Key is blank. Prefer it after an instant trigger, which masks a key that ' +
      'looks like a card number.',
  ),
];

const attempt = field(
  'attempt',
  'Attempt',
  'After Claim Run, map the Attempt from that step. Before any claim, leave it blank.',
  { type: 'integer' },
);

const effect = (helpText, required = true) => field('effect', 'Effect', helpText, { required });

const summary = field(
  'summary',
  'Effect Summary',
  'One sentence about the effect for the approver, such as "Refund $59 to Ana".',
);

const state = field(
  'state',
  'State',
  'Values to keep, merged into what the run has. Claim Run gives `email` back as `state_email`.',
  { dict: true },
);

const note = [
  field('now', 'Note: Now', 'Where the job stands, for the approver.', { type: 'text' }),
  field('done', 'Note: Done', 'What is finished, one item a line.', { type: 'text' }),
  field('next', 'Note: Next', 'What comes next, one item a line.', { type: 'text' }),
];

const requestId = field(
  'request_id',
  'Request ID',
  'A value that stays the same when this Zap run is replayed, such as the ID of its trigger. ' +
    'Runhold then takes this step only once.',
);

module.exports = { attempt, effect, field, note, requestId, run, state, summary };
