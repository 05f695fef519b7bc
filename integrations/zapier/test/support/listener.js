const { once } = require('node:events');
const http = require('node:http');
const { text } = require('node:stream/consumers');

/** A loopback server for one test. It records requests, and `answer` says what each one gets. */
const listen = async (t, answer = () => ({})) => {
  const received = [];
  const server = http.createServer(async (request, response) => {
    const seen = { url: request.url, headers: request.headers, body: await text(request) };
    received.push(seen);
    const { status = 200, headers = {}, body = '' } = answer(seen);
    response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, received };
};

module.exports = { listen };
