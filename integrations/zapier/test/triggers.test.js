const assert = require('node:assert/strict');
const { test } = require('node:test');

const { approve } = require('./support/approver');
const { listen } = require('./support/listener');
const zap = require('./support/zap');

const { App, act, eventually, fails, halts, matchesSample, perform, poll, ready, stoppedRun } = zap;

const subscribe = async (t, key) => {
  const { operation } = App.triggers[key];
  const { url, received } = await listen(t);
  const subscribeData = await perform(operation.performSubscribe, { targetUrl: url });
  const unsubscribe = () => perform(operation.performUnsubscribe, { subscribeData });
  t.after(unsubscribe);
  const alertAbout = (runKey) =>
    received.map(({ body }) => JSON.parse(body)).find(({ data }) => data.key === runKey);
  return { alertAbout, received, unsubscribe };
};

test('each instant trigger gets what its list shows', async (t) => {
  const key = 'instant';
  const causes = {
    run_stopped: () => stoppedRun(key, { effect: 'refund', detail: '{"looks": "like JSON"}' }),
    run_approved: async () => approve((await zap.find(key))[0].review_url),
    run_completed: async () => {
      const { attempt } = await act('claim_run', { key });
      await act('complete_run', { key, attempt });
    },
  };
  for (const [name, cause] of Object.entries(causes)) {
    const { operation } = App.triggers[name];
    const hook = await subscribe(t, name);
    await cause();
    const cleanedRequest = await eventually(() => hook.alertAbout(key));
    const [live, ...more] = await perform(operation.perform, { cleanedRequest });
    const listed = (await perform(operation.performList)).find((item) => item.key === key);

    assert.deepEqual(more, []);
    assert.equal(live.type, operation.sample.type);
    // A delivery has an id of its own.
    assert.deepEqual(live, { ...listed, id: live.id });
    matchesSample(live, App.triggers[name]);
    matchesSample(listed, App.triggers[name]);
    assert.equal(hook.received[0].headers.authorization, undefined);
  }
});

test('a request that is not the alert starts no Zap', async () => {
  for (const cleanedRequest of [{}, { type: 'run.stopped', data: { key: 'k' } }]) {
    const items = await perform(App.triggers.run_approved.operation.perform, { cleanedRequest });
    assert.deepEqual(items, []);
  }
});

test('unsubscribing ends the deliveries, and may be repeated', async (t) => {
  const [ended, kept] = [await subscribe(t, 'run_stopped'), await subscribe(t, 'run_stopped')];
  await ended.unsubscribe();
  assert.equal((await ended.unsubscribe()).code, 'not_found');
  await stoppedRun('unheard');
  await eventually(() => kept.alertAbout('unheard'));
  assert.deepEqual(ended.received, []);
});

test("a refused subscription shows Runhold's reason", async () => {
  const { performSubscribe } = App.triggers.run_stopped.operation;
  await fails(perform(performSubscribe, { targetUrl: 'not a URL' }), /`url`/);
});

test('a run is ready only once its Not Before has passed', async () => {
  const hold = async (key, time) =>
    approve((await stoppedRun(key, { not_before: new Date(time).toISOString() })).review_url);
  await hold('tomorrow', Date.now() + 86_400_000);
  const soon = Date.now() + 2000;
  await hold('soon', soon);

  const item = await eventually(async () => (await ready('soon'))[0]);
  assert.ok(Date.now() >= soon);
  matchesSample(item, App.triggers.run_ready);
  assert.deepEqual(await ready('tomorrow'), []);
  await halts(act('claim_run', { key: 'tomorrow' }), 'not_before');
});

test('an approval keeps its id between polls, and the next one has another', async () => {
  const key = 'twice';
  const { review_url } = await stoppedRun(key);
  await approve(review_url);
  const [first] = await ready(key);
  assert.deepEqual(await ready(key), [first]);

  const { attempt } = await act('claim_run', { key });
  assert.deepEqual(await ready(key), []);
  await act('stop_run', { key, attempt });
  await approve(review_url);
  const [second] = await ready(key);
  assert.equal(second.run_id, first.run_id);
  assert.notEqual(second.id, first.id);
});

test('a poll follows the cursor, up to a limit', async (t) => {
  const idsFrom = async (pages, meta = {}) => {
    const { url } = await listen(t, (request) => {
      const page = Number(new URL(request.url, url).searchParams.get('cursor'));
      const items = [{ id: `run${page}`, revision: 3, effects: [], who_may_resume: [] }];
      return { body: { items, next_cursor: page + 1 < pages ? String(page + 1) : null } };
    });
    const items = await poll({ authData: { base_url: url, api_token: 'made-up' }, meta });
    return items.map(({ id }) => id);
  };
  assert.deepEqual(await idsFrom(3), ['run0:3', 'run1:3', 'run2:3']);
  assert.deepEqual(await idsFrom(3, { isLoadingSample: true }), ['run0:3']);
  assert.equal((await idsFrom(Infinity)).length, 10);
});
