import { isSameJson } from '../../cluster/canonical-json.ts';
import { isBeingDeleted, type Node, type Pod } from '../../cluster/objects.ts';
import { controllerRevisions, nodes, pods } from '../../cluster/resources.ts';
import { conditionOf } from '../../rollout/conditions.ts';
import { hasFinished, isReady } from '../../rollout/pods.ts';
import type { Watch } from '../controller.ts';
import { type ChildTrace, childWatch } from '../routing.ts';
import { type DaemonSet, daemonSets, GENERATION_LABEL, hashOf } from './daemon-set.ts';
import { fitOf, type NodeTraits, traitsOf } from './placement.ts';

const before = (suffix: string, text = ''): string | undefined =>
  text.endsWith(suffix) ? text.slice(0, -suffix.length) || undefined : undefined;

export const revisionWatch = childWatch({
  resource: controllerRevisions,
  ownerResource: daemonSets,
  namedOwner: (revision) => before(`-${hashOf(revision)}`, revision.metadata.name),
});

const asChild = childWatch({
  resource: pods,
  ownerResource: daemonSets,
  // StatefulSets' pods have the hash label too, but only daemon pods have this one.
  labelSelector: GENERATION_LABEL,
  namedOwner: ({ metadata }) => before('-', metadata.generateName),
});

interface PodTrace extends ChildTrace {
  finished: boolean;
  /** Absent while the pod is not ready. */
  readySince?: string;
}

/** Most changes to a pod (binding, addresses, image pulls, restarts while unready) change no decision. */
export const podWatch: Watch<Pod, PodTrace> = {
  ...asChild,
  resource: pods,
  needsBody: true,
  trace: (pod) => ({
    ...asChild.trace(pod),
    generation: undefined,
    finished: hasFinished(pod),
    readySince: isReady(pod) ? (conditionOf(pod.status.conditions, 'Ready')?.lastTransitionTime ?? '') : undefined,
  }),
  async route(change, find) {
    if (change.type === 'MODIFIED' && isSameJson(change.trace, change.previous)) return [];
    const wakes = await asChild.route(change, find);
    // A hint is for a pod that has left the selector. One for a pod that is gone by then costs a read for nothing.
    const mayHaveLeft = change.type !== 'ADDED' && !isBeingDeleted(change.object);
    return mayHaveLeft ? wakes : wakes.map(({ namespace, name }) => ({ namespace, name }));
  },
};

/** Taints are in the body. Priming lets a shift know its first heartbeat from each node for what it is. */
export const nodeWatch: Watch<Node, NodeTraits> = {
  resource: nodes,
  needsBody: true,
  primed: true,
  trace: traitsOf,
  route({ type, trace, previous }, find) {
    if (type === 'MODIFIED' && isSameJson(trace, previous)) return [];
    return find<DaemonSet>(undefined, ({ spec: { template }, status }) => {
      const fit = fitOf(template.spec, trace);
      if (type === 'MODIFIED') return !previous || fit !== fitOf(template.spec, previous);
      return fit !== 'excluded' || status.numberMisscheduled > 0;
    });
  },
};
