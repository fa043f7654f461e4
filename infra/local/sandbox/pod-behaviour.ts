import { type Container, type Pod, toTimestamp } from '../../../shared/cluster/objects.ts';

type ContainerStatus = NonNullable<Pod['status']['containerStatuses']>[number];
type Behaviour = (
  image: string,
  ageMs: number,
) => Pick<ContainerStatus, 'state' | 'lastState'> & { restartCount?: number };

const RESTART_EVERY_MS = 500;
const MOST_RESTARTS = 5;
export const SLOW_START_MS = 3000;

const waiting = (reason: string, message?: string): ReturnType<Behaviour> => ({
  state: { waiting: { reason, message } },
});

const crashing =
  (reason: string, exitCode: number): Behaviour =>
  (_image, ageMs) => ({
    ...waiting('CrashLoopBackOff', 'back-off restarting failed container'),
    lastState: { terminated: { reason, exitCode } },
    restartCount: Math.min(MOST_RESTARTS, Math.floor(ageMs / RESTART_EVERY_MS)),
  });

const notFound: Behaviour = (image) =>
  waiting(
    'ErrImagePull',
    `rpc error: code = NotFound desc = failed to resolve reference "${image}": ${image}: not found`,
  );

/** How a container fails, by the tag of its image. The states and wording follow the kubelet's and containerd's. */
const FAILURES: Record<string, Behaviour> = {
  broken: notFound,
  invalid: (image) =>
    waiting('InvalidImageName', `Failed to apply default image tag "${image}": invalid reference format`),
  throttled: () => waiting('ErrImagePull', '429 Too Many Requests - Server message: toomanyrequests'),
  backoff: (image) => waiting('ImagePullBackOff', `Back-off pulling image "${image}"`),
  crash: crashing('Error', 1),
  oom: crashing('OOMKilled', 137),
  misconfigured: () => waiting('CreateContainerConfigError', 'secret "credentials" not found'),
  unready: () => ({ state: { running: {} } }),
  stuck: () => ({ state: { running: {} } }),
};

/** `web:crash` and `web:crash-2` both give `crash`. */
const moodOf = ({ image = '' }: Container): string => /:([a-z]+)(?:-[\w.-]*)?$/.exec(image)?.[1] ?? '';

/** A pod that runs once goes by its command first. `stuck` is `unready` for a server whose hooks work. */
function taskMoodOf(container: Container): string {
  const script = container.command?.join(' ') ?? '';
  if (/^(\/bin\/)?false$|\bexit [1-9]/.test(script)) return 'crash';
  if (/sleep infinity/.test(script)) return 'unready';
  return moodOf(container) === 'stuck' ? '' : moodOf(container);
}

export interface PodFate {
  /** Absent where the test or the user writes the status. */
  status?: Pod['status'];
  /** The status changes again after this long. */
  changesInMs?: number;
}

/** What a kubelet would report of the pod at this age. A hook or deployer pod runs to its end at once. */
export function fateOf(pod: Pod, ageMs: number, now: number): PodFate {
  const { containers, initContainers = [], restartPolicy } = pod.spec;
  const moods = [...initContainers, ...containers].map(moodOf);
  if (moods.includes('manual')) return {};
  if (moods.includes('unschedulable')) {
    const message = '0/1 nodes are available: 1 Insufficient cpu.';
    return {
      status: {
        phase: 'Pending',
        conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message }],
      },
    };
  }

  const runsOnce = restartPolicy !== 'Always';
  const isSlow = moods.includes('slow') && ageMs < SLOW_START_MS;
  let blocked = false;
  const statusOf = (container: Container, isInit: boolean): ContainerStatus => {
    const { name, image = '' } = container;
    const base = { name, image, imageID: '', ready: false, restartCount: 0 };
    if (blocked) return { ...base, ...waiting('PodInitializing') };
    const mood = runsOnce ? taskMoodOf(container) : moodOf(container);
    const failure = Object.hasOwn(FAILURES, mood) ? FAILURES[mood]?.(image, ageMs) : undefined;
    blocked = isInit && failure !== undefined;
    if (failure?.lastState && restartPolicy === 'Never') return { ...base, state: failure.lastState };
    if (failure || (isSlow && !isInit)) return { ...base, state: { running: {} }, ...failure };
    const ends = isInit ? container.restartPolicy !== 'Always' : runsOnce;
    return {
      ...base,
      ready: isInit || !ends,
      state: ends ? { terminated: { exitCode: 0, reason: 'Completed' } } : { running: {} },
    };
  };
  const initContainerStatuses = initContainers.map((container) => statusOf(container, true));
  const containerStatuses = containers.map((container) => statusOf(container, false));
  const all = [...initContainerStatuses, ...containerStatuses];

  const ready = String(all.every((each) => each.ready)).replace(/^./, (letter) => letter.toUpperCase());
  const stored = pod.status.conditions?.find(({ type, status }) => type === 'Ready' && status === ready);
  const conditions = [
    { type: 'Ready', status: ready, lastTransitionTime: stored?.lastTransitionTime ?? toTimestamp(now) },
  ];
  const isRestarting = all.some(({ lastState, restartCount }) => lastState && restartCount < MOST_RESTARTS);
  return {
    status: { phase: phaseOf(all, containerStatuses), conditions, initContainerStatuses, containerStatuses },
    changesInMs: isRestarting ? RESTART_EVERY_MS : isSlow ? SLOW_START_MS - ageMs : undefined,
  };
}

function phaseOf(all: ContainerStatus[], regular: ContainerStatus[]): string {
  if (all.some(({ state }) => state?.terminated?.exitCode)) return 'Failed';
  if (regular.every(({ state }) => state?.terminated)) return 'Succeeded';
  return regular.some(({ state, lastState }) => state?.waiting && !lastState) ? 'Pending' : 'Running';
}
