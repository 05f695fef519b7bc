// What the actions share: each is one message to Runhold, and gets the same flat reply.

const { call } = require('./http');
const { aboutRun, outputs } = require('./outputs');

/** Sends the inputs that `fields` names. Dictionaries stay nested, so their names cannot collide. */
const send = (z, bundle, event, fields, allow) => {
  const given = Object.fromEntries(fields.map(({ key }) => [key, bundle.inputData[key]]));
  return call(z, bundle, {
    method: 'POST',
    path: '/messages',
    body: { ...given, event },
    expect: (reply) => reply.proceed === true,
    allow,
  });
};

const replyOutputs = (status, message, more = {}) =>
  outputs({
    proceed: ['Proceed', true, 'boolean'],
    code: ['Code', 'ok'],
    message: ['Message', message],
    ...aboutRun(status),
    attempt: ['Attempt', 1, 'integer'],
    idempotency_key: ['Idempotency Key', ''],
    ...more,
  });

const effectKey = { idempotency_key: ['Idempotency Key', '3f6d2e8a7b019c55e1a27b10019b5404'] };

module.exports = { effectKey, replyOutputs, send };
