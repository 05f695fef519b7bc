// Alerts as the instant triggers give them, whether delivered or listed.

const { aboutJob, aboutRun, outputs } = require('./outputs');

const flattenAlert = ({ id, type, timestamp, data }) => ({ ...data, id, type, timestamp });

const alertOutputs = (type, status, more = {}) =>
  outputs({
    id: ['Alert ID', 'msg_019b5412c7d07c3f8d5b6f0e2a1c9d44'],
    type: ['Alert Type', type],
    timestamp: ['Time', '2027-01-31T09:15:00Z', 'datetime'],
    ...aboutRun(status),
    ...aboutJob,
    agent: ['Agent', 'refunds'],
    attempt: ['Attempt Before Any New Claim', '1'],
    why: ['About the Decision', ''],
    now: ['Note: Now', 'The order is checked.'],
    next: ['Note: Next', 'Refund the customer.'],
    proposed: ['Effects Proposed', 'refund'],
    must_not_repeat: ['Effects Done', ''],
    in_doubt: ['Effects in Doubt', ''],
    who_may_resume: ['Who May Approve', 'Dana Ruiz (dana)'],
    message: ['Alert Text', `Run ${status}: order-1042`],
    ...more,
  });

module.exports = { alertOutputs, flattenAlert };
