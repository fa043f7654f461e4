import { hasCode, messageOf, Unreachable } from '../shared/cluster/errors.ts';

/** One line for any error, with the next step where the error itself does not give one. */
export function explainFailure(error: unknown): string {
  const message = messageOf(error).replace(/\.$/, '');
  if (error instanceof Unreachable)
    return `${message}. Check the kubeconfig's server, its certificate authority and your network.`;
  if (hasCode(error, 401))
    return "The API server does not accept the kubeconfig's credentials. Renew them and try again.";
  if (hasCode(error, 403)) return `${message}. Ask for that permission, or use another --context.`;
  return messageOf(error);
}
