const assert = require('node:assert/strict');
const { test } = require('node:test');

const { listen } = require('./support/listener');
const { App, act, authData, fails, perform } = require('./support/zap');

const at = (base_url) => ({ authData: { base_url, api_token: 'made-up' } });
const signIn = (typed) => perform(App.authentication.test, { authData: { ...authData, ...typed } });

test('sign-in forgives spaces and slashes, and names the connection', async () => {
  const inputData = await signIn({
    base_url: ` ${authData.base_url}// `,
    api_token: ` ${authData.api_token}\n`,
  });
  const label = await perform(App.authentication.connectionLabel, { inputData });
  assert.equal(label, `refunds at ${new URL(authData.base_url).host}`);
});

test('a path in the address is kept', async (t) => {
  const proxy = await listen(t, () => ({ body: { name: 'refunds' } }));
  await signIn(at(`${proxy.url}/tools/runhold/`).authData);
  const seen = proxy.received.map(({ url, headers }) => [url, headers.authorization]);
  assert.deepEqual(seen, [['/tools/runhold/api/v1/me', 'Bearer made-up']]);
});

test('a wrong token is explained', async () => {
  await assert.rejects(signIn({ api_token: 'wrong' }), /not a live API token/);
  await fails(signIn({ api_token: 'two\nlines' }), /Copy it again/);
});

test('a doubtful address gets no request', async (t) => {
  const { url, received } = await listen(t);
  const { host } = new URL(url);
  for (const base_url of ['', host, `ftp://${host}`, `http://dana@${host}`, `${url}/?a=1`]) {
    await fails(signIn({ base_url }), /must look like/);
  }
  assert.deepEqual(received, []);
});

test('the token follows no redirect', async (t) => {
  const elsewhere = await listen(t);
  const moved = await listen(t, () => ({ status: 307, headers: { Location: elsewhere.url } }));
  await fails(perform(App.authentication.test, at(moved.url)), /redirects/);
  assert.deepEqual(elsewhere.received, []);
});

test("another server's answer is neither permission nor a refusal", async (t) => {
  for (const status of [200, 409, 502]) {
    const other = await listen(t, () => ({ status, body: '<h1>Sign in</h1>' }));
    await fails(act('begin_effect', { key: 'k', effect: 'pay' }, at(other.url)), /not Runhold's/);
    await fails(perform(App.authentication.test, at(other.url)), /not Runhold's/);
  }
});

test('a long message is cut to what Zapier shows', async (t) => {
  const wordy = await listen(t, () => ({ status: 422, body: { detail: 'long '.repeat(99) } }));
  await fails(perform(App.authentication.test, at(wordy.url)), /^long .*…$/);
});
