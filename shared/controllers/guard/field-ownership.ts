import { FIELD_MANAGER } from '../../cluster/cluster.ts';
import type { Deployment, Metadata } from '../../cluster/objects.ts';

type Entry = NonNullable<Metadata['managedFields']>[number];

interface Fields {
  [name: string]: Fields | undefined;
}

const owns = ({ fieldsV1 }: Entry, specField: string): boolean =>
  (fieldsV1 as Fields | undefined)?.['f:spec']?.[`f:${specField}`] !== undefined;

const isOurs = ({ manager, subresource }: Entry): boolean => manager === FIELD_MANAGER && !subresource;

/** The server records who set a field in the write that sets it, so no crash can make a user's pause look like ours. */
export function isPausedByUs({ metadata: { managedFields = [] }, spec }: Deployment): boolean {
  const owners = managedFields.filter((entry) => owns(entry, 'paused'));
  return spec.paused === true && owners.length > 0 && owners.every(isOurs);
}

function union(a: Fields = {}, b: Fields = {}): Fields {
  const names = new Set([...Object.keys(a), ...Object.keys(b)]);
  return Object.fromEntries([...names].map((name) => [name, union(a[name], b[name])]));
}

/**
 * An undo makes Windlass the owner of what it restored, and the next server-side apply would conflict with that.
 * These managedFields give it to whoever applies the Deployment, whose next apply may then change or remove it.
 */
export function fieldsHandedBack({ metadata: { managedFields = [] } }: Deployment): Entry[] | undefined {
  const ours = managedFields.find(isOurs);
  if (!ours) return undefined;
  const applier = managedFields.find((entry) => entry.operation === 'Apply' && owns(entry, 'selector'));
  return managedFields
    .filter((entry) => entry !== ours)
    .map((entry) =>
      entry === applier ? { ...entry, fieldsV1: union(entry.fieldsV1 as Fields, ours.fieldsV1 as Fields) } : entry,
    );
}
