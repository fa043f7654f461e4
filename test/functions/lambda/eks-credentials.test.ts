import { createServer } from 'node:http';
import { EKSClient } from '@aws-sdk/client-eks';
import { describe, expect, it, onTestFinished } from 'vitest';
import { eksCredentials } from '../../../functions/lambda/eks-credentials.ts';
import { eksToken } from '../../../functions/lambda/eks-token.ts';
import { clientOptions } from '../../support/aws/moto.ts';
import { OFFLINE } from '../../support/aws/offline.ts';
import { answer, listen } from '../../support/aws/servers.ts';
import { start } from '../../support/command.ts';
import { tool } from '../../support/tools.ts';

function requestIn(token: string) {
  const url = new URL(Buffer.from(/^k8s-aws-v1\.([\w-]+)$/.exec(token)[1], 'base64url').toString());
  return { target: url.origin + url.pathname, query: url.search.slice(1).split('&').sort() };
}

function signingTimeOf(token: string) {
  const stamp = requestIn(token).query.find((pair) => pair.startsWith('X-Amz-Date='));
  return Date.parse(stamp.replace(/.*=(....)(..)(..)T(..)(..)/, '$1-$2-$3T$4:$5:'));
}

describe.skipIf(!tool('aws'))('an EKS token', () => {
  it.for(['eu-west-1', 'cn-north-1'])('is the one that the AWS CLI makes in %s, signature included', async (region) => {
    // The CLI only signs, and would write an endpoint override into the token.
    const env = { ...OFFLINE, AWS_REGION: region, AWS_ENDPOINT_URL: undefined };
    const { stdout } = await start(tool('aws'), ['eks', 'get-token', '--cluster-name', 'prod_1'], { env }).ended;
    const theirs = JSON.parse(stdout).status.token;

    const {
      AWS_ACCESS_KEY_ID: accessKeyId,
      AWS_SECRET_ACCESS_KEY: secretAccessKey,
      AWS_SESSION_TOKEN: sessionToken,
    } = env;
    const eks = new EKSClient({ region, credentials: { accessKeyId, secretAccessKey, sessionToken } });
    expect(requestIn(await eksToken(eks, 'prod_1', new Date(signingTimeOf(theirs))))).toEqual(requestIn(theirs));
  });
});

describe('EKS credentials', () => {
  const active = (endpoint: string) => [200, { cluster: { endpoint, certificateAuthority: { data: btoa('PEM') } } }];

  async function eksAnswering(...replies) {
    const server = await listen(createServer((_, response) => answer(response, ...replies.shift())));
    onTestFinished(server.close);
    return new EKSClient(clientOptions(server.url));
  }

  it('are due for renewal well before the 15 minutes that EKS honours, and are then signed anew', async () => {
    let now = Date.parse('2026-01-02T03:04:05Z');
    const credentials = eksCredentials(await eksAnswering(active('https://first')), 'prod', () => now);
    const first = await credentials(false);
    expect([first.server, String(first.options.ca), first.renewAt - now]).toEqual(['https://first', 'PEM', 600_000]);
    now = first.renewAt;
    const { options } = await credentials(false);
    expect(signingTimeOf(options.headers.Authorization.replace('Bearer ', ''))).toBe(now);
  });

  it('look the cluster up again after a 401', async () => {
    const credentials = eksCredentials(await eksAnswering(active('https://first'), active('https://second')), 'prod');
    await credentials(false);
    expect((await credentials(true)).server).toBe('https://second');
  });

  it.for([
    { reply: [404, { message: 'No cluster found.' }], error: /cluster prod: No cluster found. Check that it is in/ },
    { reply: [200, { cluster: { status: 'CREATING' } }], error: /prod is CREATING and has no endpoint. Wait/ },
  ])('say what to do about $reply.0 $reply.1', async ({ reply, error }) => {
    await expect(eksCredentials(await eksAnswering(reply), 'prod')(false)).rejects.toThrow(error);
  });
});
