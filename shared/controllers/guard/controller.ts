import type { Deployment } from '../../cluster/objects.ts';
import { controllerOf } from '../../cluster/ownership.ts';
import { controllerRevisions, deployments, events, pods, replicaSets } from '../../cluster/resources.ts';
import { explainDeployment } from '../../rollout/deployment-report.ts';
import { GUARD_LABEL, GUARD_RECORD } from '../../rollout/guard-record.ts';
import type { Controller, Watch } from '../controller.ts';
import { wakeOf } from '../routing.ts';
import { GuardPass } from './reconcile.ts';

/** Status changes are what the guard waits for, whoever writes them. Losing the label arrives as a deletion. */
const guardedWatch: Watch = {
  resource: deployments,
  labelSelector: GUARD_LABEL,
  trace: () => undefined,
  route: ({ object }) => [wakeOf(object)],
};

/** Only through its record can a resync find a held Deployment whose label went while nothing was watching. */
const recordWatch: Watch = {
  resource: controllerRevisions,
  labelSelector: GUARD_RECORD,
  trace: () => undefined,
  route: () => [],
  sweep: (holder) => {
    const owner = controllerOf(holder);
    return owner ? [{ namespace: holder.metadata.namespace, name: owner.name }] : [];
  },
};

export const guardController: Controller<Deployment> = {
  name: 'guard',
  workload: deployments,
  shortName: 'deploy',
  labelSelector: GUARD_LABEL,
  watches: [guardedWatch, recordWatch],
  permissions: [
    { resource: deployments, verbs: ['update', 'patch'] },
    { resource: replicaSets, verbs: ['list', 'patch'] },
    { resource: controllerRevisions, verbs: ['get', 'create', 'patch', 'delete'] },
    { resource: pods, verbs: ['list'] },
    { resource: events, verbs: ['list'] },
  ],
  crds: [],
  reconcile: (deployment, pass) => new GuardPass(deployment, pass).run(),
  explain: explainDeployment,
};
