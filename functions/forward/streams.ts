import { digestOf } from '../../shared/cluster/canonical-json.ts';
import type { Resource } from '../../shared/cluster/resources.ts';
import type { Controller, Watch } from '../../shared/controllers/controller.ts';

export interface Subscription {
  controller: Controller;
  watch: Watch;
}

/** One watch connection, shared by every controller that asks for the same objects. */
export interface Stream {
  /** Changes with the cluster, the objects or the subscribers, none of which an old checkpoint speaks for. */
  id: string;
  resource: Resource;
  namespace?: string;
  labelSelector?: string;
  metadataOnly: boolean;
  subscriptions: Subscription[];
}

/** `undefined` stands for all namespaces. */
export const scopesOf = (resource: Resource, namespaces: string[]): (string | undefined)[] =>
  resource.clusterScoped || namespaces.length === 0 ? [undefined] : namespaces;

export function streamsFor(server: string, controllers: Controller[], namespaces: string[]): Stream[] {
  const byObjects = new Map<string, [Subscription, ...Subscription[]]>();
  for (const controller of controllers) {
    for (const watch of controller.watches) {
      const objects = `${watch.resource.group}/${watch.resource.plural}?${watch.labelSelector ?? ''}`;
      byObjects.set(objects, [{ controller, watch }, ...(byObjects.get(objects) ?? [])]);
    }
  }
  return [...byObjects].flatMap(([objects, subscriptions]) => {
    const { resource, labelSelector } = subscriptions[0].watch;
    const subscribers = subscriptions.map(({ controller }) => controller.name).sort();
    return scopesOf(resource, namespaces).map((namespace) => ({
      id: `${resource.plural}/${digestOf([server, objects, namespace, subscribers]).slice(0, 24)}`,
      resource,
      namespace,
      labelSelector,
      metadataOnly: !subscriptions.some(({ watch }) => watch.needsBody),
      subscriptions,
    }));
  });
}
