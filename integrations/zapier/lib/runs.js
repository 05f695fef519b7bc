// Runs as the polling trigger and the search give them.

const { call } = require('./http');
const { SAMPLE_ID, aboutJob, aboutRun, outputs } = require('./outputs');

const listRuns = (z, bundle, params) =>
  call(z, bundle, { path: '/runs', params, expect: (page) => Array.isArray(page.items) });

const effectsThatAre = (run, status) =>
  run.effects
    .filter((effect) => effect.status === status)
    .map((effect) => effect.name)
    .join(', ');

// `attempt` is left out, so that nobody maps it in place of the one that a claim gives.
const flattenRun = (run) => ({
  id: run.id,
  run_id: run.id,
  status: run.status,
  last_step: run.last_step ?? '',
  next_step: run.next_step ?? '',
  review_url: run.review_url,
  key: run.key ?? '',
  goal: run.goal,
  reason: run.reason ?? '',
  detail: run.detail,
  not_before: run.not_before ?? '',
  saved_at: run.saved_at ?? '',
  proposed: effectsThatAre(run, 'proposed'),
  must_not_repeat: effectsThatAre(run, 'done'),
  who_may_resume: run.who_may_resume.join(', '),
});

const runOutputs = (more = {}) =>
  outputs({
    id: ['ID', SAMPLE_ID],
    ...aboutRun('approved'),
    ...aboutJob,
    proposed: ['Effects Proposed', 'refund'],
    must_not_repeat: ['Effects Done', ''],
    who_may_resume: ['Who May Approve', 'dana'],
    ...more,
  });

module.exports = { flattenRun, listRuns, runOutputs };
