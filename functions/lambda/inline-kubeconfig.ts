import { parse } from 'yaml';
import * as z from 'zod';
import type { Access } from '../../shared/cluster/credentials.ts';

const pem = z.string().transform((data) => Buffer.from(data, 'base64'));

const clusterSchema = z.looseObject({
  server: z.url({ protocol: /^https$/, error: 'expected an https URL' }),
  'certificate-authority-data': pem.optional(),
  'tls-server-name': z.string().optional(),
  'insecure-skip-tls-verify': z.boolean().optional(),
});

const userSchema = z.looseObject({
  token: z.string().trim().optional(),
  'client-certificate-data': pem.optional(),
  'client-key-data': pem.optional(),
});

const entries = z.array(z.looseObject({ name: z.string() }));

const fileSchema = z.object({
  'current-context': z.string(),
  contexts: z.array(z.object({ name: z.string(), context: z.object({ cluster: z.string(), user: z.string() }) })),
  clusters: entries,
  users: entries,
});

/** The parser's errors and warnings quote the text. */
function parseQuietly(text: string): unknown {
  try {
    return parse(text, { logLevel: 'error' });
  } catch {
    throw new Error('it is not valid YAML.');
  }
}

function checked<S extends z.ZodType>(schema: S, value: unknown, what: string): z.output<S> {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const problems = error.issues.map(({ path, message }) => `${[what, ...path].join('.')}: ${message}`);
  throw new Error(`${problems.join('; ')}.`);
}

/** Any other field names a file, a program, a proxy or another user. Ignoring it would connect in some other way. */
function entryOf<S extends z.ZodObject>(schema: S, value: unknown, what: string): z.output<S> {
  const entry = checked(schema, value, what);
  const harmless = [...Object.keys(schema.shape), 'extensions', 'disable-compression'];
  const unusable = Object.keys(entry).find((field) => !harmless.includes(field));
  if (unusable) throw new Error(`${what}.${unusable} cannot be used on Lambda.`);
  return entry;
}

/**
 * Reads a kubeconfig that holds all it needs. client-node would more than double each bundle, and would run any
 * program that the text names. No error quotes the text, which holds credentials.
 */
export function readInlineKubeconfig(text: string): Omit<Access, 'renewAt'> {
  const file = checked(fileSchema, parseQuietly(text), 'kubeconfig');
  const context = file.contexts.find(({ name }) => name === file['current-context'])?.context;
  if (!context) throw new Error('current-context names none of its contexts.');

  const cluster = entryOf(
    clusterSchema,
    file.clusters.find(({ name }) => name === context.cluster)?.cluster,
    'cluster',
  );
  const user = entryOf(userSchema, file.users.find(({ name }) => name === context.user)?.user, 'user');
  const { token, 'client-certificate-data': cert, 'client-key-data': key } = user;
  if (!token && !(cert && key)) throw new Error('its user has no token, and no client certificate with its key.');
  return {
    server: cluster.server,
    options: {
      ca: cluster['certificate-authority-data'],
      servername: cluster['tls-server-name'],
      rejectUnauthorized: !cluster['insecure-skip-tls-verify'],
      cert,
      key,
      headers: token ? { Authorization: `Bearer ${token}` } : {},
    },
  };
}
