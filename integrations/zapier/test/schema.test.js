const assert = require('node:assert/strict');
const { test } = require('node:test');

const { compileApp, validateApp } = require('zapier-platform-core/src/tools/schema');

const App = require('..');
const { dependencies } = require('../package.json');

test("the app passes Zapier's schema", () => {
  assert.deepEqual(validateApp(compileApp(App)), []);
});

test('the schema check notices a broken app', () => {
  const creates = { claim_run: { ...App.creates.claim_run, display: {} } };
  assert.notDeepEqual(validateApp(compileApp({ ...App, creates })), []);
});

test('the platform is pinned exactly, as Zapier demands', () => {
  assert.equal(dependencies['zapier-platform-core'], App.platformVersion);
});
