import type { Cluster } from '../../cluster/cluster.ts';
import type { Pod, PodSpec } from '../../cluster/objects.ts';
import { nodes } from '../../cluster/resources.ts';
import { selectorText } from '../../cluster/selectors.ts';
import { nodeOf } from '../../rollout/pods.ts';
import { type Fit, fitOf, traitsOf } from './placement.ts';

/** How the nodes with these labels fit the pod. Nodes are large, so each page is dropped once it is judged. */
export async function listFits(
  cluster: Cluster,
  spec: PodSpec,
  matchLabels = spec.nodeSelector,
): Promise<Map<string, Fit>> {
  const fits = new Map<string, Fit>();
  for await (const page of cluster.pages(nodes, { labelSelector: selectorText({ matchLabels }) })) {
    for (const node of page) fits.set(node.metadata.name, fitOf(spec, traitsOf(node)));
  }
  return fits;
}

/** A pod's node that `nodeSelector` did not pick is either excluded or deleted, and only a full list tells which. */
export async function withPodsNodes(
  cluster: Cluster,
  spec: PodSpec,
  picked: Map<string, Fit>,
  pods: Pod[],
): Promise<Map<string, Fit>> {
  const wasNarrowed = Object.keys(spec.nodeSelector ?? {}).length > 0;
  const hasStrays = pods.map(nodeOf).some((node) => node !== undefined && !picked.has(node));
  return wasNarrowed && hasStrays ? listFits(cluster, spec, {}) : picked;
}
