import { controllerRevisions, nodes, pods } from '../../cluster/resources.ts';
import type { Controller } from '../controller.ts';
import { workloadWatch } from '../routing.ts';
import { type DaemonSet, daemonSets } from './daemon-set.ts';
import { explainDaemonSet } from './explain.ts';
import { reconcileDaemonSet } from './reconcile.ts';
import { nodeWatch, podWatch, revisionWatch } from './watches.ts';

export const daemonSetController: Controller<DaemonSet> = {
  name: 'daemonset',
  workload: daemonSets,
  shortName: 'ds',
  replaces: 'daemonset',
  watches: [workloadWatch(daemonSets), revisionWatch, podWatch, nodeWatch],
  permissions: [
    { resource: daemonSets, subresource: 'status', verbs: ['update'] },
    // For blockOwnerDeletion, on clusters that enforce owner reference permissions.
    { resource: daemonSets, subresource: 'finalizers', verbs: ['update'] },
    { resource: controllerRevisions, verbs: ['get', 'list', 'create', 'patch', 'delete'] },
    { resource: pods, verbs: ['get', 'list', 'create', 'patch', 'delete'] },
    { resource: nodes, verbs: ['list'] },
  ],
  crds: [],
  reconcile: reconcileDaemonSet,
  explain: explainDaemonSet,
};
