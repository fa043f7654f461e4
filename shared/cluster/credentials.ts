import type { RequestOptions } from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node';

export interface Access {
  server: string;
  /** TLS material and headers. An `agent` here replaces the transport's own. */
  options: RequestOptions;
  /** When to ask for credentials again, in epoch milliseconds. */
  renewAt: number;
}

/** Called at first use, at `renewAt`, and after a 401. */
export type Credentials = (afterRejection: boolean) => Promise<Access>;

/** client-node caches plugin tokens until they expire, so asking often is cheap. */
const KUBECONFIG_RENEWAL_MS = 30_000;

export async function accessFrom(config: KubeConfig): Promise<Access> {
  const cluster = config.getCurrentCluster();
  if (!cluster) {
    throw new Error(`The kubeconfig has no context "${config.getCurrentContext() ?? ''}" that names a cluster.`);
  }
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  // client-node's agent opens a connection per request, so it is kept only for what it alone can do.
  if (!cluster.proxyUrl) options.agent = undefined;
  return { server: cluster.server, options, renewAt: Date.now() + KUBECONFIG_RENEWAL_MS };
}
