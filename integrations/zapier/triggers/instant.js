const { alertOutputs, flattenAlert } = require('../lib/alerts');
const { call } = require('../lib/http');

const subscribe = (event) => async (z, bundle) => {
  const { id } = await call(z, bundle, {
    method: 'POST',
    path: '/subscriptions',
    body: { url: bundle.targetUrl, event },
    expect: (subscription) => subscription.id,
  });
  return { id };
};

const unsubscribe = (z, bundle) =>
  call(z, bundle, {
    method: 'DELETE',
    path: `/subscriptions/${encodeURIComponent(bundle.subscribeData.id)}`,
    expect: (data, status) => status === 204,
    allow: ({ status }) => status === 404,
  });

const receive =
  (event) =>
  (z, { cleanedRequest: alert }) =>
    alert?.type === event && alert.data ? [flattenAlert(alert)] : [];

const list = (type) => async (z, bundle) => {
  const request = { path: '/alerts', params: { type }, expect: Array.isArray };
  return (await call(z, bundle, request)).map(flattenAlert);
};

const trigger = (status, label, description, samples) => {
  const event = `run.${status}`;
  return {
    key: `run_${status}`,
    noun: 'Run',
    display: { label, description },
    operation: {
      type: 'hook',
      performSubscribe: subscribe(event),
      performUnsubscribe: unsubscribe,
      perform: receive(event),
      performList: list(event),
      ...alertOutputs(event, status, samples),
    },
  };
};

module.exports = [
  trigger('stopped', 'Run Stopped', 'Triggers when a run stops and waits for a person.'),
  trigger(
    'approved',
    'Run Approved',
    'Triggers when a run is approved, even if its Not Before time is still ahead. ' +
      'To resume such runs, use Run Ready to Resume.',
  ),
  trigger('completed', 'Run Completed', 'Triggers when a run is completed.', {
    proposed: ['Effects Proposed', ''],
    must_not_repeat: ['Effects Done', 'refund'],
  }),
];
