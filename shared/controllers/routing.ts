import { digestOf } from '../cluster/canonical-json.ts';
import { FIELD_MANAGER } from '../cluster/cluster.ts';
import { isBeingDeleted, type Stored } from '../cluster/objects.ts';
import { controllerOf, hintFor } from '../cluster/ownership.ts';
import { apiVersionOf, type Resource } from '../cluster/resources.ts';
import { selects } from '../cluster/selectors.ts';
import type { Selecting, Wake, Watch } from './controller.ts';

export const wakeOf = ({ metadata: { namespace, name } }: Stored): Wake => ({ namespace, name });

const shortDigestOf = (value: unknown): string => digestOf(value).slice(0, 16);

/**
 * A workload wakes itself, except on the echo of Windlass's own status write. A write by anyone else raises the
 * generation, changes other metadata or shows in their managedFields entry.
 */
export function workloadWatch(resource: Resource): Watch<Stored, string> {
  return {
    resource,
    trace: ({ metadata: { uid, generation, labels, ownerReferences, deletionTimestamp, managedFields = [] } }) => {
      const others = managedFields.filter(({ manager }) => manager !== FIELD_MANAGER);
      return shortDigestOf([uid, generation, labels, ownerReferences, deletionTimestamp, others]);
    },
    route: ({ type, object, trace, previous }) => {
      const wroteStatus = object.metadata.managedFields?.some(
        ({ manager, subresource }) => manager === FIELD_MANAGER && subresource === 'status',
      );
      return type === 'MODIFIED' && trace === previous && wroteStatus ? [] : [wakeOf(object)];
    },
  };
}

const strangersEdits = ({ metadata: { managedFields = [] } }: Stored): unknown[] =>
  managedFields.filter(({ manager, subresource }) => manager !== FIELD_MANAGER && subresource !== 'status');

export interface ChildTrace {
  owner?: string;
  /** What a hint is sent for: labels, controller and deletion, which decide whose child it is, and strangers' edits. */
  membership: string;
  generation?: number;
}

export interface ChildWatchOptions {
  resource: Resource;
  ownerResource: Resource;
  labelSelector?: string;
  /**
   * The child's own controller answers every new generation with a status write. Waking on that alone
   * skips the echo of each resize. Anyone else's edit is no echo, and wakes with a hint.
   */
  reportsGeneration?: boolean;
  /** The owner that the child's name or labels point to. It stands in for a former owner that no shift remembers. */
  namedOwner?(child: Stored): string | undefined;
  /** The named owner is the only one that could adopt the child, so no selectors need looking up. */
  adoptedByName?: boolean;
}

/** A child wakes its owner, its former owner and, while it is an orphan, whoever selects it. */
export function childWatch(options: ChildWatchOptions): Watch<Stored, ChildTrace> {
  const { resource, ownerResource } = options;
  const ownerOf = (child: Stored): string | undefined => {
    const reference = controllerOf(child);
    const isOurs = reference?.kind === ownerResource.kind && reference.apiVersion === apiVersionOf(ownerResource);
    return isOurs ? reference.name : undefined;
  };
  const wakes = ({ metadata }: Stored, owners: (string | undefined)[], hinted: boolean): Wake[] =>
    [...new Set(owners)]
      .filter((name) => name !== undefined)
      .map((name) => ({
        namespace: metadata.namespace,
        name,
        hint: hinted ? hintFor(resource, metadata.name) : undefined,
      }));

  return {
    resource,
    labelSelector: options.labelSelector,
    trace: (child) => ({
      owner: ownerOf(child),
      membership: shortDigestOf([
        child.metadata.labels,
        controllerOf(child)?.uid,
        isBeingDeleted(child),
        options.reportsGeneration && strangersEdits(child),
      ]),
      generation: child.metadata.generation,
    }),
    sweep: (child) => wakes(child, [ownerOf(child)], true),
    async route({ type, object: child, trace, previous }, find) {
      // On a narrowed watch, losing the label looks like a deletion.
      if (type === 'DELETED') return wakes(child, [trace.owner], !!options.labelSelector && !isBeingDeleted(child));
      const moved = trace.membership !== previous?.membership;
      if (!moved && options.reportsGeneration && trace.generation !== previous?.generation) return [];

      const formerOwner = previous || type === 'ADDED' ? previous?.owner : options.namedOwner?.(child);
      const owners = wakes(child, [trace.owner, formerOwner], moved);
      if (!moved || controllerOf(child) || isBeingDeleted(child)) return owners;
      if (options.adoptedByName) return [...owners, ...wakes(child, [options.namedOwner?.(child)], true)];
      const { namespace, labels } = child.metadata;
      const adopters = await find<Selecting>(namespace, ({ spec }) => selects(spec.selector, labels));
      const hint = hintFor(resource, child.metadata.name);
      return [...owners, ...adopters.map((wake) => ({ ...wake, hint }))];
    },
  };
}
