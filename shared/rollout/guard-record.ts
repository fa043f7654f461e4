import * as z from 'zod';
import { digestOf } from '../cluster/canonical-json.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { annotationOf, type Deployment, type ReplicaSet, type Stored } from '../cluster/objects.ts';
import { controllerRevisions } from '../cluster/resources.ts';
import { NOTICE_TYPES, type NoticeOutcome } from './notice.ts';
import { revisionOf } from './replica-sets.ts';
import { hashedName } from './templates.ts';

/**
 * What the guard remembers of one Deployment. Annotations travel between a Deployment and its ReplicaSets in both
 * directions, so it is kept on neither, but on a ControllerRevision that the Deployment owns.
 */

export const GUARD_LABEL = 'windlass.dev/guard';
/** The label that marks the ControllerRevision, and the annotation that holds the record. */
export const GUARD_RECORD = 'windlass.dev/guard-record';

const revision = z.object({
  revision: z.number(),
  /** The uid of its ReplicaSet. */
  set: z.string(),
});

const schema = z.object({
  v: z.literal(1),
  /** The last revision that was seen to complete, and the migration that it ran with. */
  good: revision.extend({ migration: z.string().optional() }).optional(),
  /** The latest revision. */
  rollout: revision
    .extend({
      state: z.enum(['underway', 'complete', 'failed']),
      seenAt: z.number(),
      /** `held`, or the mode in which its failure was only reported. */
      answeredAs: z.string().optional(),
    })
    .optional(),
  lastFailure: z
    .object({
      revision: z.number(),
      at: z.string(),
      diagnosis: z.string(),
      action: z.enum(['reported', 'rolled-back', 'held']),
      images: z.array(z.string()),
      /** A digest of the failed template. */
      template: z.string(),
      /** Stored before the Deployment is written, and removed once a pass has seen whether that write happened. */
      attempt: z.enum(['undo', 'hold']).optional(),
    })
    .optional(),
  /** Digests of the templates that were undone. None is undone twice. */
  undone: z.array(z.string()),
  unsent: z.array(
    z.object({
      outcome: z.enum(Object.keys(NOTICE_TYPES) as NoticeOutcome[]),
      revision: z.number(),
      images: z.array(z.string()),
      diagnosis: z.string().optional(),
      restoredRevision: z.number().optional(),
      at: z.number(),
    }),
  ),
});

export type GuardRecord = z.infer<typeof schema>;

export const EMPTY_RECORD: GuardRecord = { v: 1, undone: [], unsent: [] };

export const recordNameOf = ({ metadata: { name, uid } }: Deployment): string =>
  hashedName(name, `guard-${digestOf(uid).slice(0, 10)}`);

export const readRecordHolder = (cluster: Cluster, deployment: Deployment): Promise<Stored | undefined> =>
  cluster.get(controllerRevisions, deployment.metadata.namespace, recordNameOf(deployment));

/** An unreadable record counts as empty, which knows no good revision and so can only report. */
export function recordIn(holder: Stored | undefined): GuardRecord {
  try {
    return schema.parse(JSON.parse((holder && annotationOf(holder, GUARD_RECORD)) ?? ''));
  } catch {
    return EMPTY_RECORD;
  }
}

export const isRevision = (known: z.infer<typeof revision> | undefined, set: ReplicaSet): boolean =>
  known?.set === set.metadata.uid && known.revision === revisionOf(set);
