// Runs the app's operations as Zapier would, against the Runhold that the environment names.

const assert = require('node:assert/strict');
const { setTimeout: sleep } = require('node:timers/promises');

const { createAppTester } = require('zapier-platform-core');

const App = require('../..');

const { RUNHOLD_URL, RUNHOLD_TOKEN } = process.env;
assert.ok(RUNHOLD_URL && RUNHOLD_TOKEN, 'Run these tests through tests/stories/test_zapier.py.');

const authData = { base_url: RUNHOLD_URL, api_token: RUNHOLD_TOKEN };
const tester = createAppTester(App);

const perform = (method, bundle = {}) => tester(method, { authData, ...bundle });

const act = (key, inputData, bundle = {}) =>
  perform(App.creates[key].operation.perform, { inputData, ...bundle });

const find = (key) => perform(App.searches.find_run.operation.perform, { inputData: { key } });

const poll = (bundle) => perform(App.triggers.run_ready.operation.perform, bundle);

const ready = async (key) => (await poll()).filter((item) => item.key === key);

const stoppedRun = async (key, fields = {}) => {
  await act('save_checkpoint', { key });
  return act('stop_run', { key, ...fields });
};

const halts = (promise, code) =>
  assert.rejects(promise, { name: 'HaltedError', message: new RegExp(`^${code}: `) });

const fails = (promise, pattern) =>
  assert.rejects(promise, (error) => {
    assert.equal(error.name, 'AppError', error.message);
    const { message } = JSON.parse(error.message);
    assert.match(message, pattern);
    assert.ok(message.length <= 250);
    return true;
  });

/** The sample promises exactly the item's fixed fields, with their types. */
const matchesSample = (item, { operation }) => {
  const types = (object) =>
    Object.fromEntries(
      Object.entries(object)
        .filter(([name]) => !/^(state|args|result)_/.test(name))
        .map(([name, value]) => [name, typeof value]),
    );
  assert.deepEqual(types(item), types(operation.sample));
};

const eventually = async (check) => {
  for (const until = Date.now() + 60_000; Date.now() < until; await sleep(100)) {
    const result = await check();
    if (result) return result;
  }
  assert.fail(`Gave up waiting for ${check}`);
};

module.exports = {
  App,
  act,
  authData,
  eventually,
  fails,
  find,
  halts,
  matchesSample,
  perform,
  poll,
  ready,
  stoppedRun,
};
