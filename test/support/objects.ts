export const templateOf = (app: string, image: string, spec = {}) => ({
  metadata: { labels: { app } },
  spec: { containers: [{ name: 'app', image }], ...spec },
});

/** The sandbox's kubelet goes by the image's tag: see infra/local/sandbox/pod-behaviour.ts. */
export const deploymentOf = ({ name = 'web', image = 'web:v1', metadata = {}, ...spec } = {}) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name, ...metadata },
  spec: { replicas: 3, selector: { matchLabels: { app: name } }, template: templateOf(name, image), ...spec },
});

export const rolling = (maxSurge, maxUnavailable) => ({
  type: 'RollingUpdate',
  rollingUpdate: { maxSurge, maxUnavailable },
});

export const imageOf = (object) => (object.spec.template ?? object).spec.containers[0].image;

export const tagOf = (object) => imageOf(object).split(':').at(-1);

export const conditionIn = (object, type: string) => object.status?.conditions?.find((each) => each.type === type);
