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

const errorFor = (z, answer) => {
  const { status, data, retryAfter } = answer;
  const message = cut(explain(answer));
  // A refusal is Runhold doing its job, and Zapier switches off a Zap that keeps erroring.
  if (status === 409 && data.code) {
    return new z.errors.HaltedError(cut(`${data.code}: ${explain(answer)}`));
  }
  // Zapier tries this step again later. A repeat never clears an effect twice.
  if (status === 503) {
    return new z.errors.ThrottledError(message, retryAfter || 60);
  }
  // Zapier holds the Zap, and asks its owner to reconnect.
  if (status === 401 && data.code) {
    return new z.errors.ExpiredAuthError(message);
  }
  return new z.errors.Error(message, data.code ?? 'unexpected', status);
};

module.exports = { errorFor };
