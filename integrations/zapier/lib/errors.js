// Zapier shows no more of a message than this.
const LONGEST = 250;

const cut = (text) =>
  text.length <= LONGEST ? text : `${text.slice(0, LONGEST - 1).toWellFormed()}…`;

const explain = ({ status, data }) => {
  if (status >= 300 && status < 400) {
    return 'The Runhold address redirects. Reconnect with the address that it leads to.';
  }
  const said = status >= 400 && (data.message || data.detail);
  return typeof said === 'string' && said
    ? said
    : `The answer (HTTP ${status}) is not Runhold's. Check the address, and that Runhold is up.`;
};

// A refusal is Runhold doing its job, and Zapier switches off a Zap that keeps erroring.
const errorFor = (z, answer) =>
  answer.status === 409 && answer.data.code
    ? new z.errors.HaltedError(cut(`${answer.data.code}: ${explain(answer)}`))
    : new z.errors.Error(cut(explain(answer)), answer.data.code ?? 'unexpected', answer.status);

module.exports = { errorFor };
