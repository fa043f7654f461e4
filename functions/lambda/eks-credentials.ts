import { DescribeClusterCommand, type EKSClient } from '@aws-sdk/client-eks';
import type { Credentials } from '../../shared/cluster/credentials.ts';
import { messageOf } from '../../shared/cluster/errors.ts';
import { eksToken } from './eks-token.ts';

/** EKS honours a token for 15 minutes, whatever expiry it states. */
const RENEW_AFTER_MS = 10 * 60_000;

interface Endpoint {
  server: string;
  ca: Buffer;
}

async function endpointOf(eks: EKSClient, name: string): Promise<Endpoint> {
  const { cluster } = await eks.send(new DescribeClusterCommand({ name })).catch((error) => {
    throw new Error(
      `Cannot look up the EKS cluster ${name}: ${messageOf(error)} ` +
        "Check that it is in the stack's account and region, and that the function's subnets reach the EKS API.",
    );
  });
  if (!cluster?.endpoint || !cluster.certificateAuthority?.data) {
    throw new Error(`The EKS cluster ${name} is ${cluster?.status} and has no endpoint. Wait until it is ACTIVE.`);
  }
  return { server: cluster.endpoint, ca: Buffer.from(cluster.certificateAuthority.data, 'base64') };
}

/** Signs in as the function's role. The endpoint is remembered, so a renewal does not depend on the EKS API. */
export function eksCredentials(eks: EKSClient, clusterName: string, now: () => number = Date.now): Credentials {
  let endpoint: Endpoint | undefined;
  return async (afterRejection) => {
    if (!endpoint || afterRejection) endpoint = await endpointOf(eks, clusterName);
    const signedAt = now();
    const token = await eksToken(eks, clusterName, new Date(signedAt));
    return {
      server: endpoint.server,
      options: { ca: endpoint.ca, headers: { Authorization: `Bearer ${token}` } },
      renewAt: signedAt + RENEW_AFTER_MS,
    };
  };
}
