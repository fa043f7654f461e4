import { randomBytes } from 'node:crypto';
import { digestOf } from './canonical-json.ts';
import { type Manifest, type Stored, toTimestamp } from './objects.ts';
import { referenceTo } from './ownership.ts';
import type { Resource } from './resources.ts';

export interface EventNote {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  /** Events about one object with the same reason and `once` are stored once, however many passes record them. */
  once?: string;
}

export const normal = (reason: string, message: string, once?: string): EventNote => ({
  type: 'Normal',
  reason,
  message,
  once,
});

export const warning = (reason: string, message: string, once?: string): EventNote => ({
  ...normal(reason, message, once),
  type: 'Warning',
});

const MESSAGE_LIMIT = 1024;

export function eventManifest(resource: Resource, subject: Stored, note: EventNote, now: number): Manifest {
  const { namespace, name, uid } = subject.metadata;
  // kubectl orders the events of one second by name, so the name starts with a rising time.
  const suffix =
    note.once === undefined
      ? `${Math.round((performance.timeOrigin + performance.now()) * 1000).toString(16)}${randomBytes(2).toString('hex')}`
      : digestOf([uid, note.reason, note.once]).slice(0, 16);
  return {
    metadata: { namespace, name: `${name.slice(0, 200).replace(/[.-]+$/, '')}.${suffix}` },
    involvedObject: { ...referenceTo(resource, subject), namespace },
    type: note.type,
    reason: note.reason,
    message: note.message.slice(0, MESSAGE_LIMIT),
    source: { component: 'windlass' },
    reportingComponent: 'windlass',
    count: 1,
    firstTimestamp: toTimestamp(now),
    lastTimestamp: toTimestamp(now),
  };
}
