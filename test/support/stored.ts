import { deploymentOf, rolling, templateOf } from './objects.ts';

/** Objects as the API server stores them, for tests of decisions. */

export const NOW = Date.parse('2026-01-01T12:00:00Z');
export const secondsAgo = (seconds: number) => new Date(NOW - seconds * 1000).toISOString().replace('.000', '');

export const metadataOf = (name: string, more = {}) => ({
  namespace: 'shop',
  name,
  uid: `uid-${name}`,
  resourceVersion: '1',
  generation: 1,
  creationTimestamp: secondsAgo(1000),
  ...more,
});

export function storedDeployment({ metadata = {}, status = {}, ...spec } = {}) {
  const manifest = deploymentOf({
    image: 'web:new',
    replicas: 10,
    strategy: rolling(3, 2),
    progressDeadlineSeconds: 600,
    ...spec,
  });
  return { ...manifest, metadata: metadataOf('web', metadata), status };
}

/** The tag `new` gives the template of `storedDeployment`. Short annotation names get Kubernetes' prefix. */
export function storedSet(
  tag: string,
  size: number,
  { available = size, age = 100, notes = {}, status = {}, metadata = {} } = {},
) {
  const annotations = Object.fromEntries(
    Object.entries(notes).map(([name, value]) => [`deployment.kubernetes.io/${name}`, String(value)]),
  );
  return {
    metadata: metadataOf(`web-${tag}`, { creationTimestamp: secondsAgo(age), annotations, ...metadata }),
    spec: { replicas: size, template: templateOf('web', `web:${tag}`) },
    status: {
      observedGeneration: 1,
      replicas: size,
      readyReplicas: available,
      availableReplicas: available,
      ...status,
    },
  };
}

export const progressing = (reason: string, age = 10, message = 'ReplicaSet "web-new" is so.') => ({
  type: 'Progressing',
  status: reason === 'ProgressDeadlineExceeded' ? 'False' : 'True',
  reason,
  message,
  lastUpdateTime: secondsAgo(age),
  lastTransitionTime: secondsAgo(age),
});

export const storedPod = (container = {}, { ready = false, ...status } = {}) => ({
  metadata: metadataOf('web-1'),
  spec: templateOf('web', 'web:new').spec,
  status: {
    phase: 'Running',
    conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
    containerStatuses: [
      { name: 'app', image: 'web:new', ready, restartCount: 0, state: { running: {} }, ...container },
    ],
    ...status,
  },
});
