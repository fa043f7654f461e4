import type { Cluster } from '../shared/cluster/cluster.ts';
import type { Resource } from '../shared/cluster/resources.ts';
import type { Controller } from '../shared/controllers/controller.ts';
import { allControllers } from '../shared/controllers/registry.ts';
import type { RolloutReport } from '../shared/rollout/report.ts';

/** For each kind, the first controller that acts on it. */
export const kindControllers: Controller[] = allControllers.filter(
  (controller) => allControllers.find(({ workload }) => workload === controller.workload) === controller,
);

export const labelOf = ({ kind }: Pick<Resource, 'kind'>, name: string): string => `${kind.toLowerCase()}/${name}`;

export interface Subject {
  controller: Controller;
  namespace: string;
  name: string;
}

/** Reads KIND/NAME, with the kind spelt in any way that kubectl takes. */
export function parseTarget(text: string): Omit<Subject, 'namespace'> {
  const [, typed = '', name = ''] = /^([^/]+)\/([^/]+)$/.exec(text) ?? [];
  const controller = kindControllers.find(({ shortName, workload: { kind, plural, version, group } }) =>
    [shortName, kind.toLowerCase(), plural].some((base) =>
      [base, `${base}.${group}`, `${base}.${version}.${group}`].includes(typed.toLowerCase()),
    ),
  );
  if (controller) return { controller, name };
  const forms = kindControllers.map(({ shortName }) => `${shortName}/NAME`).join(', ');
  throw new Error(`${JSON.stringify(text)} names no rollout. Write one of ${forms}.`);
}

export async function reportOn(cluster: Cluster, { controller, namespace, name }: Subject): Promise<RolloutReport> {
  const workload = await cluster.get(controller.workload, namespace, name);
  if (workload) return controller.explain(workload, cluster, Date.now());
  throw new Error(
    `There is no ${labelOf(controller.workload, name)} in namespace ${namespace}. Check the name and -n.`,
  );
}

/** A rollout in one line. */
export function summaryOf({ state, revision, replicas, diagnosis }: RolloutReport): string {
  const counts = `${replicas.updated}/${replicas.desired} updated, ${replicas.available} available`;
  return `${revision ? `revision ${revision} ` : ''}${state}: ${counts}${diagnosis ? ` (${diagnosis})` : ''}`;
}
