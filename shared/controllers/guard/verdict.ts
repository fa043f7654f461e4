import {
  annotationOf,
  type Deployment,
  isBeingDeleted,
  isObserved,
  type Pod,
  type ReplicaSet,
} from '../../cluster/objects.ts';
import { hasTimedOut } from '../../rollout/deployment-report.ts';
import { diagnosisLine, type Finding } from '../../rollout/diagnosis.ts';
import { isReady } from '../../rollout/pods.ts';
import { REVISION_HISTORY } from '../../rollout/replica-sets.ts';
import type { Policy } from './policy.ts';

export interface Evidence {
  deployment: Deployment;
  current: ReplicaSet;
  pods: Pod[];
  findings: Finding[];
  /** When the guard first saw this revision. */
  seenAt: number;
  /** Since when its pods have shown a configuration error at every look. */
  misconfiguredSince?: number;
}

/** Why the rollout has failed, in one line, if it has. */
export function verdictOn(evidence: Evidence, policy: Policy, now: number): string | undefined {
  const { current, pods, findings, misconfiguredSince = Infinity } = evidence;
  const isConclusive = ({ cause, restarts }: Finding): boolean =>
    cause === 'bad-image' ||
    (cause === 'crash' && restarts >= policy.restarts) ||
    (cause === 'bad-config' && now >= misconfiguredSince + policy.configGraceMs);
  // One pod that works shows that the revision can, and that the others' trouble may be their nodes'.
  const conclusive = pods.some((pod) => works(pod, policy)) ? undefined : findings.find(isConclusive);
  if (conclusive) return conclusive.line;
  if (!hasMissedDeadline(evidence, now)) return undefined;
  const cause = diagnosisLine(findings, current.status.conditions);
  return `progress deadline exceeded${cause ? `: ${cause}` : ''}`;
}

/** A crashing container without a readiness probe is ready for a moment after each restart. */
const works = (pod: Pod, policy: Policy): boolean =>
  isReady(pod) &&
  !isBeingDeleted(pod) &&
  (pod.status.containerStatuses ?? []).every(({ restartCount }) => restartCount < policy.restarts);

function hasMissedDeadline({ deployment, current, seenAt }: Evidence, now: number): boolean {
  if (!isObserved(deployment) || !hasTimedOut(deployment, current)) return false;
  // Going back to an existing ReplicaSet resets no clock, so the time-out may be an earlier revision's.
  const isReused = annotationOf(current, REVISION_HISTORY) !== undefined;
  return !isReused || now >= seenAt + (deployment.spec.progressDeadlineSeconds ?? 0) * 1000;
}
