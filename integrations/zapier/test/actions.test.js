const assert = require('node:assert/strict');
const { test } = require('node:test');

const { approve } = require('./support/approver');
const { listen } = require('./support/listener');
const zap = require('./support/zap');

const { App, act, authData, fails, find, halts, matchesSample, ready, stoppedRun } = zap;

const step = async (key, inputData) => {
  const reply = await act(key, inputData);
  matchesSample(reply, App.creates[key]);
  return reply;
};

test('a refund is paid once, however its Zaps are replayed', async () => {
  const key = 'order-1042';
  const payments = [];
  const ask = async () => {
    await step('save_checkpoint', { key, step: 'check_order', state: { Email: 'a@example.com' } });
    return step('stop_run', { key, effect: 'refund', args: { amount: '59.00' } });
  };
  const pay = async ({ run_id, attempt, args_amount }) => {
    await step('begin_effect', { run_id, attempt, effect: 'refund' });
    payments.push(args_amount);
  };

  const { run_id, review_url } = await ask();
  await halts(ask(), 'run_stopped');
  await halts(act('claim_run', { key }), 'approval_required');
  await halts(pay({ run_id }), 'run_stopped');
  assert.deepEqual(await ready(key), []);

  await approve(review_url, 'Checked.');
  const [approval] = await ready(key);
  assert.equal(approval.proposed, 'refund');
  const claim = await step('claim_run', { key: '', run_id: approval.run_id });
  assert.deepEqual(
    [claim.approved_by, claim.comment, claim.state_email],
    ['Dana Example', 'Checked.', 'a@example.com'],
  );
  await halts(act('claim_run', { key }), 'not_stopped');
  await halts(ask(), 'lease_lost');

  const refund = { key, attempt: claim.attempt, effect: 'refund' };
  await halts(act('begin_effect', { ...refund, args: { amount: '590.00' } }), 'effect_changed');
  await pay(claim);
  await halts(pay(claim), 'effect_open');
  await step('finish_effect', { ...refund, outcome: 'done', result: { id: 're_1' } });
  await halts(pay(claim), 'already_done');
  await step('complete_run', { key, attempt: claim.attempt });
  await halts(pay(claim), 'run_closed');
  await halts(ask(), 'run_closed');

  assert.deepEqual(payments, ['59.00']);
  const [run] = await find(key);
  assert.deepEqual([run.status, run.must_not_repeat], ['completed', 'refund']);
  matchesSample(run, App.searches.find_run);
});

test('Begin Effect carries on only when asked to, and only if the effect is done', async () => {
  const mail = { key: 'paths', effect: 'mail' };
  const begin = (carry_on_if_done) => act('begin_effect', { ...mail, carry_on_if_done });
  await act('save_checkpoint', { key: mail.key });
  assert.equal((await begin(true)).proceed, true);
  await halts(begin(true), 'effect_open');

  await act('finish_effect', { ...mail, outcome: 'failed' });
  assert.equal((await begin(true)).proceed, true);
  await act('finish_effect', { ...mail, outcome: 'Done', result: { key: 'm-1' } });

  for (const yes of [true, 'True']) {
    const { proceed, code, result_key } = await begin(yes);
    assert.deepEqual([proceed, code, result_key], [false, 'already_done', 'm-1']);
  }
  for (const no of [false, 'false', '', undefined]) await halts(begin(no), 'already_done');
});

test("a user's own fields come back whole, whatever they are called", async () => {
  const key = 'own-fields';
  const own = { key: 'theirs', event: 'complete', soft: '1', text: 'a {{{process.env.HOME}}}' };
  await act('save_checkpoint', { key, state: own });
  await approve((await act('stop_run', { key, effect: 'send', args: own })).review_url);
  const claim = await act('claim_run', { key });
  for (const [name, value] of Object.entries(own)) {
    assert.deepEqual([claim[`state_${name}`], claim[`args_${name}`]], [value, value]);
  }
});

test('a long number saved by another tool is not rounded', async () => {
  await fetch(`${process.env.RUNHOLD_URL}/api/v1/messages`, {
    method: 'POST',
    headers: { Authorization: `Bearer ${process.env.RUNHOLD_TOKEN}` },
    body: '{"key": "digits", "account": 12345678901234567891}',
  });
  await approve((await act('stop_run', { key: 'digits' })).review_url);
  assert.equal((await act('claim_run', { key: 'digits' })).state_account, '12345678901234567891');
});

test('a Request ID lets a replay pass without saving again', async () => {
  const save = () => act('save_checkpoint', { key: 'replayed', request_id: 'zap-1', state: {} });
  assert.deepEqual([(await save()).code, (await save()).code], ['ok', 'duplicate']);
});

test('Runhold takes every reason on offer', async () => {
  const { choices } = App.creates.stop_run.operation.inputFields.find((f) => f.key === 'reason');
  for (const reason of Object.keys(choices)) {
    await stoppedRun(`why ${reason}`, { reason });
    assert.equal((await find(`why ${reason}`))[0].reason, reason);
  }
});

test('a mistake in a step is an error that says what is wrong', async () => {
  await fails(act('save_checkpoint', { key: ' ' }), /`key` is missing/);
  await fails(act('complete_run', { key: 'never-opened' }), /No run .*never-opened/);
  await fails(stoppedRun('bad-date', { not_before: '03/04/2027' }), /not_before/);
  await fails(act('finish_effect', { key: 'k', effect: 'e', outcome: 'begin' }), /done or failed/);
  await fails(find(' '), /blank/);
  assert.deepEqual(await find('never-opened'), []);
});

test('three steps pay once, however they are replayed', async () => {
  const asked = { key: 'order-77', effect: 'refund', args: { amount: '59.00' } };
  const { run_id, review_url } = await step('ask', asked);
  assert.equal((await act('ask', asked)).code, 'duplicate');
  await halts(act('ask', { ...asked, args: { amount: '590' } }), 'run_exists');
  await halts(act('take', { run_id }), 'approval_required');

  await approve(review_url);
  const { permit, args_amount } = await step('take', { run_id });
  assert.equal(args_amount, '59.00');
  await halts(act('take', { run_id }), 'not_stopped');
  const finished = await step('finish', { permit, result: { id: 're_1' } });
  assert.equal(finished.status, 'completed');
  assert.equal((await act('finish', { permit, result: { id: 're_1' } })).code, 'duplicate');
});

test('a 503 is tried again, and a 401 asks to reconnect', async (t) => {
  const down = await listen(t, () => ({ status: 503, headers: { 'Retry-After': '7' } }));
  const take = (changed) => act('take', { key: 'any' }, { authData: { ...authData, ...changed } });
  await assert.rejects(take({ base_url: down.url }), { name: 'ThrottledError', message: /"delay":7/ });
  await assert.rejects(take({ api_token: 'rht_revoked' }), { name: 'ExpiredAuthError' });
});
