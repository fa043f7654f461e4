import { digestOf } from '../../cluster/canonical-json.ts';
import {
  annotationOf,
  type Deployment,
  isBeingDeleted,
  type PodTemplate,
  type ReplicaSet,
  withAnnotations,
} from '../../cluster/objects.ts';
import { sumOf } from '../../rollout/fenceposts.ts';
import type { GuardRecord } from '../../rollout/guard-record.ts';
import {
  allSets,
  availableOf,
  isActive,
  isRecreate,
  minimumAvailableOf,
  revisionOf,
  type Sets,
} from '../../rollout/replica-sets.ts';
import { templateIdentity, withoutHashLabel } from '../../rollout/templates.ts';
import { MIGRATION, type Mode, migrationOf } from './policy.ts';

const CHANGE_CAUSE = 'kubernetes.io/change-cause';

export type Response = { action: 'undo' | 'hold'; good: ReplicaSet } | { action: 'report'; why: string };

export const templateDigest = (template: PodTemplate): string => digestOf(templateIdentity(template)).slice(0, 16);

export const goodSetIn = ({ good }: GuardRecord, sets: Sets): ReplicaSet | undefined =>
  allSets(sets).find((set) => set.metadata.uid === good?.set && !isBeingDeleted(set));

/** The ReplicaSets that a hold empties. */
export const othersThan = (good: ReplicaSet, sets: Sets): ReplicaSet[] =>
  allSets(sets).filter((set) => set !== good && isActive(set));

export function obstacleToHold(deployment: Deployment, sets: Sets, good: ReplicaSet): string | undefined {
  if (isRecreate(deployment)) return 'a Recreate rollout cannot be held';
  if (!isActive(good) || availableOf(good) === 0) return `revision ${revisionOf(good)} has no pods left to serve`;
  // 10 wanted, 8 of them needed: with 7 new pods serving and 2 old ones, a hold would be the outage.
  const costsPods = sumOf(othersThan(good, sets), availableOf) > 0;
  return costsPods && availableOf(good) < minimumAvailableOf(deployment)
    ? `revision ${revisionOf(good)} has too few pods to serve alone`
    : undefined;
}

/** What to do about a failed rollout. In any doubt, only report. */
export function responseTo(mode: Mode, record: GuardRecord, deployment: Deployment, sets: Sets): Response {
  const report = (why: string): Response => ({ action: 'report', why: `Nothing is changed: ${why}.` });
  const good = goodSetIn(record, sets);
  if (!good) return report('no revision that was seen to complete is left to go back to');
  if (good === sets.current) return report('this template is itself the last that was seen to complete');
  const migration = migrationOf(deployment);
  if (migration !== undefined && migration !== record.good?.migration) {
    return report(`${MIGRATION} forbids going back to revision ${revisionOf(good)}`);
  }

  const obstacle = obstacleToHold(deployment, sets, good);
  if (mode === 'report') {
    const hold = obstacle ? `hold could not act, as ${obstacle}` : 'hold would pause and keep its pods';
    return report(`the mode is report. Mode undo would restore revision ${revisionOf(good)}, and ${hold}`);
  }
  const cameBack = record.undone.includes(templateDigest(deployment.spec.template));
  if (mode === 'undo' && !cameBack) return { action: 'undo', good };
  if (!obstacle) return { action: 'hold', good };
  return report(mode === 'undo' ? `this template was undone before and came back, and ${obstacle}` : obstacle);
}

/** The change cause goes back too, or the failed one would be copied over the good revision's. */
export const undoneTo = (good: ReplicaSet, deployment: Deployment): Deployment =>
  withAnnotations(
    { ...deployment, spec: { ...deployment.spec, template: withoutHashLabel(good.spec.template) } },
    { [CHANGE_CAUSE]: annotationOf(good, CHANGE_CAUSE) },
  );
