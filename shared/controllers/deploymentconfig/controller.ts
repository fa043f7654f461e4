import type { Controller } from '../controller.ts';

const unbuilt = (): never => {
  throw new Error('The deploymentconfig controller is not built yet.');
};

export const deploymentConfigController: Controller = {
  name: 'deploymentconfig',
  workload: { group: 'apps.openshift.io', version: 'v1', plural: 'deploymentconfigs', kind: 'DeploymentConfig' },
  shortName: 'dc',
  watches: [],
  permissions: [],
  crds: [],
  reconcile: unbuilt,
  explain: unbuilt,
};
