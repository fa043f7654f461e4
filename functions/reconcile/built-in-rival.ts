import * as z from 'zod';
import { warning } from '../../shared/cluster/events.ts';
import type { Stored } from '../../shared/cluster/objects.ts';
import type { Controller, Outcome, Pass } from '../../shared/controllers/controller.ts';
import { BUILT_IN_ANSWERS_WITHIN_MS, BUILT_IN_QUIET_MS, builtInActivity } from '../../shared/rollout/built-in.ts';

const awaitedSchema = z.object({ generation: z.number(), until: z.number() });

/**
 * The outcome of a pass that must leave the object to kube-controller-manager, if this is one.
 * A settled object shows no sign of whether the built-in controller still runs. So the first change after its
 * last status gives it a few seconds to answer; once Windlass has answered one, no change waits again.
 */
export function deferToBuiltIn(
  { replaces }: Pick<Controller, 'replaces'>,
  workload: Stored & { status?: { observedGeneration?: number } },
  pass: Pick<Pass, 'now' | 'memo' | 'sawChange' | 'record'>,
): Outcome | undefined {
  const activity = replaces ? builtInActivity(workload) : undefined;
  if (!activity) return undefined;
  const now = pass.now();
  const generation = workload.metadata.generation ?? 0;

  if (activity.wroteLast && now < activity.wroteAt + BUILT_IN_QUIET_MS) {
    if (pass.sawChange) {
      const message =
        `kube-controller-manager is writing this object's status, so Windlass leaves it alone. ` +
        `Run it with --controllers=*,-${replaces}, or turn off Windlass's ${replaces} controller.`;
      pass.record(warning('StandingDown', message, String(generation)));
    }
    return { kind: 'settled', recheckAt: activity.wroteAt + BUILT_IN_QUIET_MS, memo: pass.memo };
  }

  if (!activity.observedLast || workload.status?.observedGeneration === generation) return undefined;
  const stored = awaitedSchema.safeParse(pass.memo.awaited).data;
  const stillUnanswered = stored && (workload.status?.observedGeneration ?? 0) < stored.generation;
  const awaited = stillUnanswered ? stored : { generation, until: now + BUILT_IN_ANSWERS_WITHIN_MS };
  if (now >= awaited.until) return undefined;
  return { kind: 'settled', recheckAt: awaited.until, memo: { ...pass.memo, awaited } };
}
