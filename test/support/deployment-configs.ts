import { templateOf } from './objects.ts';

export const PHASE = 'openshift.io/deployment.phase';

export const configOf = ({ name = 'web', image = 'web:v1', metadata = {}, ...spec } = {}) => ({
  apiVersion: 'apps.openshift.io/v1',
  kind: 'DeploymentConfig',
  metadata: { name, ...metadata },
  spec: { replicas: 1, template: templateOf(name, image), ...spec },
});

export const rollingWith = (rollingParams = {}) => ({ type: 'Rolling', rollingParams });
export const recreateWith = (recreateParams = {}) => ({ type: 'Recreate', recreateParams });

/** In the sandbox `false` fails, `sleep infinity` runs until the test ends it, and anything else succeeds. */
export const hookOf = (script = 'migrate', failurePolicy = 'Abort') => ({
  failurePolicy,
  execNewPod: { command: script.split(' ') },
});

export const imageTrigger = (name = 'web:latest', { namespace = undefined, ...params } = {}) => ({
  type: 'ImageChange',
  imageChangeParams: {
    automatic: true,
    containerNames: ['app'],
    from: { kind: 'ImageStreamTag', name, namespace },
    ...params,
  },
});
