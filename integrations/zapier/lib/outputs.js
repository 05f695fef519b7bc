/** An operation's `sample` and `outputFields`, from one table of `key: [label, sample, type]`. */
const outputs = (table) => {
  const rows = Object.entries(table);
  return {
    sample: Object.fromEntries(rows.map(([key, [, sample]]) => [key, sample])),
    outputFields: rows.map(([key, [label, , type = 'string']]) => ({ key, label, type })),
  };
};

const SAMPLE_ID = '019b5404-e1a2-7b10-9c55-3f6d2e8a7b01';
const SAMPLE_URL = `https://runhold.example.com/admin/checkpoints/run/${SAMPLE_ID}/review/`;

/** What every operation says about its run. */
const aboutRun = (status) => ({
  run_id: ['Run ID', SAMPLE_ID],
  status: ['Status', status],
  last_step: ['Last Finished Step', 'check_order'],
  next_step: ['Next Step', ''],
  review_url: ['Review Link', SAMPLE_URL],
});

/** What triggers and the search add about the job, and why it stopped. */
const aboutJob = {
  key: ['Run Key', 'order-1042'],
  goal: ['Goal', 'Refund order 1042'],
  reason: ['Reason for the Stop', 'needs_approval'],
  detail: ['Detail of the Stop', 'The refund is over the limit.'],
  not_before: ['Not Before', ''],
  saved_at: ['Last Saved At', '2027-01-31T09:00:00Z'],
};

module.exports = { SAMPLE_ID, aboutJob, aboutRun, outputs };
