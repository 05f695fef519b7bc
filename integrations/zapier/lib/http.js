// The only place that makes a request, and so the only one that sends the token.

const { baseUrl, token } = require('./connection');
const { errorFor } = require('./errors');

// z.request rejects text such as {{process.env.HOME}}, which an agent may well quote.
const encode = (body) => JSON.stringify(body).replace(/(?<=\{)\{/g, '\\u007b');

// A long account number must not be rounded on its way to the step that pays.
const keepDigits = (name, value, { source }) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) ? source : value;

const decode = (content) => {
  try {
    return JSON.parse(content, keepDigits) ?? {};
  } catch {
    return {};
  }
};

/**
 * Gives the reply's JSON, or throws. `expect` recognises a success, since a proxy's sign-in page
 * is a 200 too. `allow` picks out failures that the caller wants as replies.
 */
const call = async (z, bundle, { method = 'GET', path, params = {}, body, expect, allow }) => {
  const response = await z.request({
    method,
    url: `${baseUrl(z, bundle)}/api/v1${path}`,
    params,
    headers: {
      Authorization: `Bearer ${token(z, bundle)}`,
      ...(body && { 'Content-Type': 'application/json' }),
    },
    body: body && encode(body),
    // A redirect could take the token somewhere else.
    redirect: 'manual',
    skipThrowForStatus: true,
  });
  const retryAfter = Number(response.getHeader('retry-after'));
  const answer = { status: response.status, data: decode(response.content), retryAfter };
  if ((answer.status < 300 && expect(answer.data, answer.status)) || allow?.(answer)) {
    return answer.data;
  }
  throw errorFor(z, answer);
};

module.exports = { call };
