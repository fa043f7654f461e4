import { readFileSync } from 'node:fs';
import https from 'node:https';
import { join } from 'node:path';
import type { Sandbox, SandboxUser } from '../../../infra/local/sandbox/sandbox.ts';
import { answer, listen, relay } from './servers.ts';
import type { Resources } from './template.ts';

export const certificateOf = (sandbox: Sandbox) => readFileSync(join(sandbox.folder, 'apiserver.crt'));

/** As `kubectl config view --flatten` gives it. */
export function inlineKubeconfig(sandbox: Sandbox, user: SandboxUser) {
  const config = JSON.parse(readFileSync(sandbox.kubeconfig(user), 'utf8'));
  config.clusters[0].cluster = {
    server: sandbox.server,
    'certificate-authority-data': certificateOf(sandbox).toString('base64'),
  };
  return config;
}

function signerOf(authorization = '') {
  const encoded = /^Bearer k8s-aws-v1\.([\w-]+)$/.exec(authorization)?.[1];
  return (
    encoded && new URL(Buffer.from(encoded, 'base64url').toString()).searchParams.get('X-Amz-Credential').split('/')[0]
  );
}

/**
 * The sandbox's API server behind EKS's way of signing in: a token's signer gets the groups of its access entry.
 * The signature itself is compared with the AWS CLI's in eks-credentials.test.ts.
 */
export function startEksEndpoint(all: Resources, sandbox: Sandbox) {
  const cert = certificateOf(sandbox);
  const admin = `Bearer ${inlineKubeconfig(sandbox, 'admin').users[0].user.token}`;
  const tls = { cert, key: readFileSync(join(sandbox.folder, 'apiserver.key')) };
  const entries = all('EKS::AccessEntry');
  const server = https.createServer(tls, (request, response) => {
    const signer = signerOf(request.headers.authorization);
    const entry = entries.find(({ PrincipalArn }) => PrincipalArn === signer);
    if (!entry) return answer(response, 401, { message: 'Unauthorized' });
    const identity = { authorization: admin, 'impersonate-user': signer, 'impersonate-group': entry.KubernetesGroups };
    const options = { method: request.method, ca: cert, headers: { ...request.headers, ...identity } };
    request.pipe(relay(https.request(sandbox.server + request.url, options), response));
  });
  return listen(server, 'https');
}
