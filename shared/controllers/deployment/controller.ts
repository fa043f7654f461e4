import type { Deployment, Stored } from '../../cluster/objects.ts';
import { deployments, pods, replicaSets } from '../../cluster/resources.ts';
import { explainDeployment } from '../../rollout/deployment-report.ts';
import { TEMPLATE_HASH_LABEL } from '../../rollout/templates.ts';
import type { Controller } from '../controller.ts';
import { childWatch, workloadWatch } from '../routing.ts';
import { DeploymentPass } from './reconcile.ts';

function creatorOf({ metadata: { name, labels } }: Stored): string | undefined {
  const suffix = `-${labels?.[TEMPLATE_HASH_LABEL]}`;
  return name.endsWith(suffix) ? name.slice(0, -suffix.length) : undefined;
}

export const deploymentController: Controller<Deployment> = {
  name: 'deployment',
  workload: deployments,
  shortName: 'deploy',
  replaces: 'deployment',
  watches: [
    workloadWatch(deployments),
    childWatch({ resource: replicaSets, ownerResource: deployments, reportsGeneration: true, namedOwner: creatorOf }),
  ],
  permissions: [
    { resource: deployments, verbs: ['update'] },
    { resource: deployments, subresource: 'status', verbs: ['update'] },
    // Clusters that enforce owner reference permissions ask for this before they accept blockOwnerDeletion.
    { resource: deployments, subresource: 'finalizers', verbs: ['update'] },
    { resource: replicaSets, verbs: ['get', 'list', 'create', 'update', 'patch', 'delete'] },
    { resource: pods, verbs: ['list'] },
  ],
  crds: [],
  reconcile: (deployment, pass) => new DeploymentPass(deployment, pass).run(),
  explain: explainDeployment,
};
