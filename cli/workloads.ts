import type { Resource } from '../shared/cluster/resources.ts';
import type { Controller } from '../shared/controllers/controller.ts';
import { allControllers } from '../shared/controllers/registry.ts';
import type { RolloutReport } from '../shared/rollout/report.ts';

/** For each kind, the first controller that acts on it. */
export const kindControllers: Controller[] = allControllers.filter(
  (controller) => allControllers.find(({ workload }) => workload === controller.workload) === controller,
);

export const labelOf = ({ kind }: Pick<Resource, 'kind'>, name: string): string => `${kind.toLowerCase()}/${name}`;

/** A rollout in one line. */
export function summaryOf({ state, revision, replicas, diagnosis }: RolloutReport): string {
  const counts = `${replicas.updated}/${replicas.desired} updated, ${replicas.available} available`;
  return `${revision ? `revision ${revision} ` : ''}${state}: ${counts}${diagnosis ? ` (${diagnosis})` : ''}`;
}
