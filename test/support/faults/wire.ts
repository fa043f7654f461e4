import { once } from 'node:events';
import { createServer } from 'node:http';
import { HttpTransport } from '../../../shared/cluster/transport.ts';

export type WireFault = 409 | 429 | 500 | 'hang' | 'lost-reply' | 'silent-watch' | 'expired-watch';

const HANG_MS = 400;
const REASONS = { 409: 'Conflict', 410: 'Expired', 429: 'TooManyRequests', 500: 'InternalError' };
const statusOf = (code: number) => ({ kind: 'Status', code, reason: REASONS[code], message: `injected ${code}` });

/** A loopback server that answers one request badly, so that faults reach the real transport over a real socket. */
export async function startFaultyWire() {
  const planned = new Map();
  const server = createServer(async (incoming, reply) => {
    const plan = planned.get(new URL(incoming.url, 'http://wire').searchParams.get('plan'));
    const { fault, request, direct } = plan;
    // The transport repeats a throttled request, which then goes through.
    plan.fault = undefined;
    incoming.resume();
    if (fault === 'hang') return;
    if (fault === 'silent-watch') return reply.flushHeaders();
    if (fault === 'expired-watch') return reply.end(`${JSON.stringify({ type: 'ERROR', object: statusOf(410) })}\n`);
    if (typeof fault === 'number')
      return reply.writeHead(fault, { 'Retry-After': '1' }).end(JSON.stringify(statusOf(fault)));
    const [code, body] = await direct.request(request).then(
      (result) => [200, result],
      (error) => [error.code ?? 502, error.status ?? {}],
    );
    if (fault === 'lost-reply') reply.destroy();
    else reply.writeHead(code).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const access = { server: `http://127.0.0.1:${server.address().port}`, options: {}, renewAt: Infinity };
  const transport = new HttpTransport(async () => access);

  return {
    send(how: 'request' | 'open', request, fault: WireFault, direct) {
      const plan = String(planned.size);
      planned.set(plan, { fault, request, direct });
      const deadline = fault === 'hang' ? Date.now() + HANG_MS : request.deadline;
      return transport[how]({ ...request, deadline, query: { plan } });
    },
    stop() {
      transport.close();
      server.close().closeAllConnections();
    },
  };
}
