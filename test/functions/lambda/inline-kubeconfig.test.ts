import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { readInlineKubeconfig } from '../../../functions/lambda/inline-kubeconfig.ts';

const TOKEN = 's3cr3t';

const kubeconfig = ({ cluster = {}, user = { token: TOKEN }, current = 'prod' } = {}) =>
  stringify({
    'current-context': current,
    contexts: ['other', 'prod'].map((name) => ({ name, context: { cluster: name, user: name } })),
    clusters: [
      { name: 'other', cluster: { server: 'http://other' } },
      { name: 'prod', cluster: { server: 'https://prod:6443', ...cluster } },
    ],
    users: [
      { name: 'other', user: { exec: { command: 'login' } } },
      { name: 'prod', user },
    ],
  });

it('reads the current context alone, and verifies the server by default', () => {
  expect(readInlineKubeconfig(`\ufeff${kubeconfig().replaceAll('\n', '\r\n')}`)).toEqual({
    server: 'https://prod:6443',
    options: { rejectUnauthorized: true, headers: { Authorization: `Bearer ${TOKEN}` } },
  });
});

it('reads a client certificate and the TLS settings', () => {
  const cluster = { 'certificate-authority-data': btoa('CA'), 'tls-server-name': 'kubernetes', extensions: [] };
  const user = { 'client-certificate-data': btoa('CERT'), 'client-key-data': btoa('KEY') };
  const [ca, cert, key] = ['CA', 'CERT', 'KEY'].map((text) => Buffer.from(text));
  expect(readInlineKubeconfig(kubeconfig({ cluster, user })).options).toEqual({
    ...{ ca, cert, key },
    ...{ servername: 'kubernetes', rejectUnauthorized: true, headers: {} },
  });
});

it.for([
  { name: 'a plugin', text: kubeconfig({ user: { exec: { command: TOKEN } } }), error: 'user.exec cannot be used' },
  { name: 'impersonation', text: kubeconfig({ user: { token: TOKEN, as: 'x' } }), error: 'user.as cannot be used' },
  {
    name: 'a file',
    text: kubeconfig({ cluster: { 'certificate-authority': '/ca.crt' } }),
    error: 'cluster.certificate-authority cannot be used',
  },
  { name: 'plain HTTP', text: kubeconfig({ current: 'other' }), error: 'cluster.server: expected an https URL' },
  { name: 'half a certificate', text: kubeconfig({ user: { 'client-key-data': TOKEN } }), error: 'has no token' },
  { name: 'an unknown context', text: kubeconfig({ current: 'gone' }), error: 'names none of its contexts' },
  { name: 'broken YAML', text: `users:\n  - token: "${TOKEN}\n x: [`, error: 'is not valid YAML' },
  { name: 'a token that YAML takes for an alias', text: `token: *${TOKEN}`, error: 'is not valid YAML' },
  { name: 'a bare token', text: TOKEN, error: 'expected object' },
])('refuses $name without quoting the text', ({ text, error }) => {
  expect(() => readInlineKubeconfig(text)).toThrow(error);
  expect(() => readInlineKubeconfig(text)).not.toThrow(TOKEN);
});
