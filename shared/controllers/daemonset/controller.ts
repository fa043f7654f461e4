import type { Controller } from '../controller.ts';

const unbuilt = (): never => {
  throw new Error('The daemonset controller is not built yet.');
};

export const daemonSetController: Controller = {
  name: 'daemonset',
  workload: { group: 'apps', version: 'v1', plural: 'daemonsets', kind: 'DaemonSet' },
  shortName: 'ds',
  watches: [],
  permissions: [],
  crds: [],
  reconcile: unbuilt,
  explain: unbuilt,
};
