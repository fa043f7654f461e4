import type { Sandbox } from '../../infra/local/sandbox/sandbox.ts';
import { isObserved } from '../../shared/cluster/objects.ts';
import { deployments } from '../../shared/cluster/resources.ts';
import { serveWebhook } from './admission.ts';
import { eventually } from './eventually.ts';

const FIRST_PODS = {
  rules: [{ apiGroups: ['apps'], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['replicasets/status'] }],
  matchConditions: [{ name: 'first-pods', expression: 'oldObject.status.replicas == 0 && object.status.replicas > 0' }],
};

/**
 * Holds back a ReplicaSet's first count of pods until its Deployment's status has started from zero updated ones.
 * If the count comes first, kube-controller-manager sees no progress, and ends on another reason.
 */
export const countPodsAfterOwner = (sandbox: Sandbox) =>
  serveWebhook(sandbox, 'first-pods', FIRST_PODS, async ({ namespace, object }) => {
    const [owner] = object.metadata.ownerReferences ?? [];
    await eventually(async () => {
      const deployment = owner && (await sandbox.admin.get(deployments, namespace, owner.name));
      if (deployment && !isObserved(deployment)) throw new Error(`${owner.name} is not observed.`);
    });
  });
