import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Access, Credentials } from './credentials.ts';
import { ApiError, hasCode, messageOf, type Status, Unreachable } from './errors.ts';

export interface ApiRequest {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | undefined>;
  accept?: string;
  contentType?: string;
  /** Sent as JSON. A string is taken to be JSON already and is sent byte for byte. */
  body?: object | string;
  /** When to give up, in epoch milliseconds. */
  deadline?: number;
  signal?: AbortSignal;
}

export interface Transport {
  server(): Promise<string>;
  /** Resolves to the reply as plain JSON, with no field dropped. */
  request(request: ApiRequest): Promise<unknown>;
  /** Resolves once the server has accepted the request, while the body is still arriving. */
  open(request: ApiRequest): Promise<IncomingMessage>;
}

export const isWrite = ({ method, query }: ApiRequest): boolean => method !== 'GET' && query?.dryRun === undefined;

/** The same transport, with every request given up by then. */
export const withDeadline = (transport: Transport, deadline: number): Transport => ({
  server: () => transport.server(),
  open: (request) => transport.open(request),
  request: (request) => transport.request({ ...request, deadline }),
});

const REQUEST_TIMEOUT_MS = 10_000;
const THROTTLED_TRIES = 3;
/** Below the idle limits of load balancers and NAT gateways, which drop a connection without a word. */
const AGENT_OPTIONS = { keepAlive: true, timeout: 30_000 };

/** Raw JSON over kept-alive connections. */
export class HttpTransport implements Transport {
  private readonly agents = { http: new http.Agent(AGENT_OPTIONS), https: new https.Agent(AGENT_OPTIONS) };
  private current?: Access;
  private renewal?: Promise<Access>;

  constructor(
    private readonly credentials: Credentials,
    private readonly timeoutMs: number = REQUEST_TIMEOUT_MS,
  ) {}

  async server(): Promise<string> {
    return (await this.access()).server;
  }

  async request(request: ApiRequest): Promise<unknown> {
    const deadline = Math.min(request.deadline ?? Infinity, Date.now() + this.timeoutMs);
    return JSON.parse(await readBody(await this.open({ ...request, deadline })));
  }

  async open(request: ApiRequest): Promise<IncomingMessage> {
    for (let attempt = 1; ; attempt++) {
      const access = await this.access();
      try {
        return await this.send(access, request);
      } catch (error) {
        if (hasCode(error, 401) && attempt === 1) {
          if (this.current === access) await this.renew(true);
          continue;
        }
        if (!hasCode(error, 429) || attempt >= THROTTLED_TRIES) throw error;
        const waitMs = error.retryAfterMs ?? 1000;
        if (Date.now() + waitMs >= (request.deadline ?? Infinity)) throw error;
        await sleep(waitMs, undefined, { signal: request.signal });
      }
    }
  }

  close(): void {
    this.agents.http.destroy();
    this.agents.https.destroy();
  }

  private async access(): Promise<Access> {
    if (this.renewal) return this.renewal;
    return this.current && Date.now() < this.current.renewAt ? this.current : this.renew(false);
  }

  private renew(afterRejection: boolean): Promise<Access> {
    this.renewal ??= this.credentials(afterRejection)
      .then((access) => {
        this.current = access;
        return access;
      })
      .finally(() => {
        this.renewal = undefined;
      });
    return this.renewal;
  }

  private async send({ server, options }: Access, request: ApiRequest): Promise<IncomingMessage> {
    const query = Object.entries(request.query ?? {}).filter((entry): entry is [string, string] => !!entry[1]);
    const url = `${server.replace(/\/$/, '')}${request.path}?${new URLSearchParams(query)}`;
    const body = typeof request.body === 'object' ? JSON.stringify(request.body) : request.body;
    const plain = server.startsWith('http:');
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const outgoing = (plain ? http : https).request(url, {
        ...options,
        agent: options.agent ?? (plain ? this.agents.http : this.agents.https),
        method: request.method,
        signal: request.signal,
        headers: {
          ...options.headers,
          'User-Agent': 'windlass',
          Accept: request.accept ?? 'application/json',
          ...(body && {
            'Content-Type': request.contentType ?? 'application/json',
            'Content-Length': Buffer.byteLength(body),
          }),
        },
      });
      if (request.deadline !== undefined) {
        const timer = setTimeout(() => outgoing.destroy(new Error('no answer in time')), request.deadline - Date.now());
        outgoing.on('close', () => clearTimeout(timer));
      }
      outgoing.on('response', resolve);
      outgoing.on('error', (cause) => reject(new Unreachable(`Cannot reach ${server}: ${reasonOf(cause)}`, { cause })));
      outgoing.end(body);
    });
    const code = response.statusCode ?? 0;
    if (code < 300) return response;
    const retryAfterMs = Number(response.headers['retry-after']) * 1000 || undefined;
    throw new ApiError(code, statusFrom(await readBody(response)), retryAfterMs);
  }
}

/** Failing on both IPv4 and IPv6 gives an AggregateError, which has a code but no message. */
const reasonOf = (error: NodeJS.ErrnoException): string => messageOf(error) || (error.code ?? 'unknown cause');

function readBody(response: IncomingMessage): Promise<string> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    response.on('data', (chunk: Buffer) => chunks.push(chunk));
    response.on('end', () => resolve(Buffer.concat(chunks).toString()));
    response.on('error', (cause) => reject(new Unreachable("The API server's reply was cut short.", { cause })));
  });
}

/** Load balancers and unserved paths answer in plain text. */
function statusFrom(body: string): Status {
  try {
    return JSON.parse(body) ?? {};
  } catch {
    return { message: body.trim().slice(0, 200) || undefined };
  }
}
