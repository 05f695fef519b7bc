// A person at the real review form, with the session that the Python test signed in.

const assert = require('node:assert/strict');

const approve = async (reviewUrl, comment = '') => {
  const headers = { Cookie: process.env.APPROVER_COOKIES, Referer: reviewUrl };
  const page = await (await fetch(reviewUrl, { headers })).text();
  const hidden = [...page.matchAll(/<input type="hidden" name="(\w+)" value="([^"]*)"/g)];
  const fields = Object.fromEntries(hidden.map(([, name, value]) => [name, value]));
  const body = new URLSearchParams({ ...fields, decision: 'approve', comment });
  const answer = await fetch(reviewUrl, { method: 'POST', headers, body, redirect: 'manual' });
  assert.equal(answer.status, 302, await answer.text());
};

module.exports = { approve };
