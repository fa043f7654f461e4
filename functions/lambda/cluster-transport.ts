import { EKSClient } from '@aws-sdk/client-eks';
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { HttpTransport, type Transport } from '../../shared/cluster/transport.ts';
import { ENVIRONMENT } from '../../shared/work/definition.ts';
import { AWS_TIMEOUTS } from '../runtime.ts';
import type { Settings } from '../settings.ts';
import { eksCredentials } from './eks-credentials.ts';
import { secretCredentials } from './secret-credentials.ts';

/** The way to the cluster that the function's environment names. */
export function clusterTransport({ eksCluster, kubeconfigSecret }: Settings): Transport {
  if (eksCluster) return new HttpTransport(eksCredentials(new EKSClient(AWS_TIMEOUTS), eksCluster));
  if (kubeconfigSecret) {
    return new HttpTransport(secretCredentials(new SecretsManagerClient(AWS_TIMEOUTS), kubeconfigSecret));
  }
  throw new Error(`The function has no cluster. Set ${ENVIRONMENT.eksCluster} or ${ENVIRONMENT.kubeconfigSecret}.`);
}
