import { GetSecretValueCommand, type SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import type { Credentials } from '../../shared/cluster/credentials.ts';
import { messageOf } from '../../shared/cluster/errors.ts';
import { readInlineKubeconfig } from './inline-kubeconfig.ts';

/** A corrected server or certificate authority brings no 401, so the secret is also read again by age. */
const READ_AGAIN_AFTER_MS = 5 * 60_000;

/** Signs in with the kubeconfig that a Secrets Manager secret holds at the time. */
export function secretCredentials(secrets: SecretsManagerClient, secretId: string): Credentials {
  return async () => {
    const secret = await secrets.send(new GetSecretValueCommand({ SecretId: secretId })).catch((error) => {
      throw new Error(
        `Cannot read the secret ${secretId}: ${messageOf(error)} ` +
          "Check that it exists, that the function's role may use its key, and that its subnets reach Secrets Manager.",
      );
    });
    try {
      const text = secret.SecretString ?? new TextDecoder().decode(secret.SecretBinary);
      return { ...readInlineKubeconfig(text), renewAt: Date.now() + READ_AGAIN_AFTER_MS };
    } catch (error) {
      throw new Error(
        `The secret ${secretId} holds no usable kubeconfig: ${messageOf(error)} ` +
          'Store the output of "kubectl config view --minify --flatten" for a user with a token or a client certificate.',
      );
    }
  };
}
