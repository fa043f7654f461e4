import type { Cluster } from '../../shared/cluster/cluster.ts';
import { tolerate } from '../../shared/cluster/errors.ts';
import { apiVersionOf, type Resource } from '../../shared/cluster/resources.ts';
import type { Controller, Permission } from '../../shared/controllers/controller.ts';
import { inParallel } from '../../shared/work/batches.ts';
import { resourceNameOf } from './permissions.ts';

/** Those of the permissions that the caller lacks, or the group if one is given, each as "verb resource". */
export async function missingPermissions(
  cluster: Cluster,
  permissions: Permission[],
  namespaces: string[],
  group?: string,
): Promise<string[]> {
  const kind = group ? 'SubjectAccessReview' : 'SelfSubjectAccessReview';
  const questions = permissions.flatMap((permission) => {
    const scopes = permission.resource.clusterScoped || namespaces.length === 0 ? [undefined] : namespaces;
    return scopes.flatMap((namespace) => permission.verbs.map((verb) => ({ permission, namespace, verb })));
  });
  const missing = new Set<string>();
  await inParallel(questions, 8, async ({ permission, namespace, verb }) => {
    const { resource, subresource } = permission;
    const resourceAttributes = { group: resource.group, resource: resource.plural, subresource, namespace, verb };
    const review = (await cluster.transport.request({
      method: 'POST',
      path: `/apis/authorization.k8s.io/v1/${kind.toLowerCase()}s`,
      body: { apiVersion: 'authorization.k8s.io/v1', kind, spec: { resourceAttributes, groups: group && [group] } },
    })) as { status: { allowed: boolean } };
    if (!review.status.allowed)
      missing.add(`${verb} ${resourceNameOf(permission)}${namespace ? ` in ${namespace}` : ''}`);
  });
  return [...missing].sort();
}

/** The resources that the controllers watch and the cluster does not serve. Any user may ask. */
export async function missingResources(cluster: Cluster, controllers: Controller[]): Promise<Resource[]> {
  const custom = controllers
    .flatMap(({ crds, watches }) => (crds.length > 0 ? watches : []))
    .map(({ resource }) => resource);
  const missing: Resource[] = [];
  for (const resource of new Set(custom.filter(({ group }) => group.includes('.')))) {
    const discovery = cluster.transport.request({ method: 'GET', path: `/apis/${apiVersionOf(resource)}` });
    const served = (await tolerate(discovery, 404)) as { resources: { name: string }[] } | undefined;
    if (!served?.resources.some(({ name }) => name === resource.plural)) missing.push(resource);
  }
  return missing;
}
