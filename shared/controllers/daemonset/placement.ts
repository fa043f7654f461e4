import type { Labels, Node, PodSpec } from '../../cluster/objects.ts';
import { selects } from '../../cluster/selectors.ts';
import { meetsRequiredAffinity } from './node-affinity.ts';
import { covers, daemonTolerations, type Taint } from './tolerations.ts';

/** A `wanted` node should have a pod. A `tolerated` one may keep the pod that it has. An `excluded` one may not. */
export type Fit = 'wanted' | 'tolerated' | 'excluded';

/** All of a node that placement depends on. A heartbeat changes none of it. */
export interface NodeTraits {
  name: string;
  labels: Labels;
  taints: Taint[];
}

export const traitsOf = ({ metadata: { name, labels = {} }, spec }: Node): NodeTraits => ({
  name,
  labels,
  taints: (spec?.taints ?? [])
    .filter(({ effect }) => effect === 'NoSchedule' || effect === 'NoExecute')
    .map(({ key, value, effect }) => ({ key, value, effect })),
});

export function fitOf(spec: PodSpec, { name, labels, taints }: NodeTraits): Fit {
  const matches =
    (!spec.nodeName || spec.nodeName === name) &&
    selects({ matchLabels: spec.nodeSelector }, labels) &&
    meetsRequiredAffinity(spec, name, labels);
  if (!matches) return 'excluded';
  const uncovered = taints.filter((taint) => !daemonTolerations(spec).some((each) => covers(each, taint)));
  if (uncovered.length === 0) return 'wanted';
  return uncovered.some(({ effect }) => effect === 'NoExecute') ? 'excluded' : 'tolerated';
}
