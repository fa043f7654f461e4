import { Sha256 } from '@aws-crypto/sha256-js';
import type { EKSClient } from '@aws-sdk/client-eks';
import { SignatureV4 } from '@smithy/signature-v4';

/** A presigned STS request that names the cluster. Making it sends nothing: EKS sends it, to learn who signed. */
export async function eksToken({ config }: EKSClient, clusterName: string, signingDate: Date): Promise<string> {
  const region = await config.region();
  // The partition decides the domain, and STS shares it with EKS.
  const hostname = config.endpointProvider({ Region: region }).url.hostname.replace(/^eks\./, 'sts.');
  const signer = new SignatureV4({ service: 'sts', region, credentials: config.credentials, sha256: Sha256 });
  const { query } = await signer.presign(
    {
      method: 'GET',
      protocol: 'https:',
      hostname,
      path: '/',
      query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
      headers: { host: hostname, 'x-k8s-aws-id': clusterName },
    },
    { signingDate, expiresIn: 60 },
  );
  const url = `https://${hostname}/?${new URLSearchParams(query as Record<string, string>)}`;
  return `k8s-aws-v1.${Buffer.from(url).toString('base64url')}`;
}
