const { baseUrl } = require('./lib/connection');
const { call } = require('./lib/http');

const test = async (z, bundle) => {
  const agent = await call(z, bundle, { path: '/me', expect: (data) => data.name });
  return { agent: agent.name, host: new URL(baseUrl(z, bundle)).host };
};

module.exports = {
  type: 'custom',
  fields: [
    {
      key: 'base_url',
      label: 'Runhold Address',
      type: 'string',
      required: true,
      helpText:
        'Where your Runhold is, such as `https://runhold.example.com`, with its path if it has ' +
        'one. Zapier must be able to reach it from the internet.',
    },
    {
      key: 'api_token',
      label: 'API Token',
      type: 'password',
      required: true,
      helpText: "The agent's API token, as `runhold add_agent` prints it. It is not the hook URL.",
    },
  ],
  test,
  connectionLabel: (z, { inputData }) => `${inputData.agent} at ${inputData.host}`,
};
