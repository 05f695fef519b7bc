const { SAMPLE_ID } = require('../lib/outputs');
const { flattenRun, listRuns, runOutputs } = require('../lib/runs');

const PAGE = 200;
const SAMPLES = 3;
// Zapier gives a poll 30 seconds.
const MOST_PAGES = 10;

// Zapier never fires an id twice, and one run can be approved many times.
const approval = (run) => ({ ...flattenRun(run), id: `${run.id}:${run.revision}` });

// Runs come in order of creation, so the latest approval may be on any page. Zapier would ask
// for the first only.
const perform = async (z, bundle) => {
  const [limit, pages] = bundle.meta?.isLoadingSample ? [SAMPLES, 1] : [PAGE, MOST_PAGES];
  const approvals = [];
  let cursor;
  for (let read = 0; read < pages; read += 1) {
    const page = await listRuns(z, bundle, { claimable: true, limit, ...(cursor && { cursor }) });
    approvals.push(...page.items.map(approval));
    cursor = page.next_cursor;
    if (!cursor) break;
  }
  return approvals;
};

module.exports = {
  key: 'run_ready',
  noun: 'Run',
  display: {
    label: 'Run Ready to Resume',
    description:
      'Triggers when a run is approved and its Not Before time has passed. ' +
      'Follow it with Claim Run.',
  },
  operation: { type: 'polling', perform, ...runOutputs({ id: ['Approval ID', `${SAMPLE_ID}:4`] }) },
};
