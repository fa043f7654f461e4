import { once } from 'node:events';
import { LOOPBACK } from '../../../infra/local/emulators.ts';

export async function listen(server, protocol = 'http') {
  server.keepAliveTimeout = 120_000;
  await once(server.listen(0, LOOPBACK), 'listening');
  return {
    url: `${protocol}://${LOOPBACK}:${server.address().port}`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/** Streams the upstream's reply back, and gives the request up when the caller does. */
export function relay(upstream, response) {
  upstream.on('response', (reply) => {
    response.writeHead(reply.statusCode, reply.headers).flushHeaders();
    reply.pipe(response);
  });
  upstream.on('error', () => response.destroy());
  response.on('close', () => response.writableFinished || upstream.destroy());
  return upstream;
}

export const answer = (response, code: number, body: object) =>
  response.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify(body));
