import { events } from '../../shared/cluster/resources.ts';
import type { Controller, Permission } from '../../shared/controllers/controller.ts';

/** The Kubernetes group of each function that talks to the cluster. */
export const GROUPS = {
  forward: 'windlass:forward',
  reconcile: 'windlass:reconcile',
  'image-push': 'windlass:image-push',
} as const;

export type Identity = keyof typeof GROUPS;

export const IDENTITIES = Object.keys(GROUPS) as Identity[];

/** The identities that `windlass run` needs. Only AWS has image pushes. */
export const EMBEDDED_IDENTITIES = ['forward', 'reconcile'] as const;

export const resourceNameOf = ({ resource, subresource }: Permission): string =>
  subresource ? `${resource.plural}/${subresource}` : resource.plural;

function needsOf(
  identity: Identity,
  { workload, watches, permissions, imagePushPermissions = [] }: Controller,
): Permission[] {
  if (identity === 'image-push') return imagePushPermissions;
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
