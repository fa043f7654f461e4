import { events } from '../../shared/cluster/resources.ts';
import type { Controller, Permission } from '../../shared/controllers/controller.ts';

/** The Kubernetes group of each function that talks to the cluster. `windlass run` needs to be in both. */
export const GROUPS = { forward: 'windlass:forward', reconcile: 'windlass:reconcile' } as const;

export type Identity = keyof typeof GROUPS;

export const IDENTITIES = Object.keys(GROUPS) as Identity[];

export const resourceNameOf = ({ resource, subresource }: Permission): string =>
  subresource ? `${resource.plural}/${subresource}` : resource.plural;

function needsOf(identity: Identity, { workload, watches, permissions }: Controller): Permission[] {
  if (identity === 'forward') return watches.map(({ resource }) => ({ resource, verbs: ['list', 'watch'] }));
  return [{ resource: workload, verbs: ['get'] }, ...permissions, { resource: events, verbs: ['create'] }];
}

/** All that the identity needs for these controllers, one entry per resource. */
export function permissionsOf(identity: Identity, controllers: Controller[]): Permission[] {
  const merged = new Map<string, Permission>();
  for (const need of controllers.flatMap((controller) => needsOf(identity, controller))) {
    const id = `${need.resource.group}/${resourceNameOf(need)}`;
    merged.set(id, { ...need, verbs: [...new Set([...(merged.get(id)?.verbs ?? []), ...need.verbs])].sort() });
  }
  return [...merged.values()];
}
