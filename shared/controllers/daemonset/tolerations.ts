import type { PodSpec } from '../../cluster/objects.ts';

export type Toleration = NonNullable<PodSpec['tolerations']>[number];

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

const tolerating = (effect: string, conditions: string[]): Toleration[] =>
  conditions.map((condition) => ({ key: `node.kubernetes.io/${condition}`, operator: 'Exists', effect }));

/** A daemon is often what mends a troubled node, so it stays there and may start there. */
const OF_EVERY_DAEMON = [
  ...tolerating('NoExecute', ['not-ready', 'unreachable']),
  ...tolerating('NoSchedule', ['disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable']),
];
const ON_HOST_NETWORK = [...OF_EVERY_DAEMON, ...tolerating('NoSchedule', ['network-unavailable'])];

const isSame = (a: Toleration, b: Toleration): boolean =>
  a.key === b.key && a.operator === b.operator && a.effect === b.effect && (a.value ?? '') === (b.value ?? '');

/** The template's tolerations, then a daemon's. One that is both keeps its place and loses its time limit. */
export function daemonTolerations({ tolerations = [], hostNetwork }: PodSpec): Toleration[] {
  const automatic = hostNetwork ? ON_HOST_NETWORK : OF_EVERY_DAEMON;
  const own = tolerations.map((toleration) => automatic.find((each) => isSame(each, toleration)) ?? toleration);
  return [...own, ...automatic.filter((toleration) => !own.includes(toleration))];
}

export const covers = ({ key, operator, value = '', effect }: Toleration, taint: Taint): boolean =>
  (!effect || effect === taint.effect) &&
  (!key || key === taint.key) &&
  (operator === 'Exists' || ((operator || 'Equal') === 'Equal' && value === (taint.value ?? '')));
