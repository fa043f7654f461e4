import type { Controller } from '../controller.ts';
import { imageStreamCrd } from './image-stream-crd.ts';
import { deploymentConfigs, imageStreams } from './objects.ts';

const unbuilt = (): never => {
  throw new Error('The deploymentconfig controller is not built yet.');
};

export const deploymentConfigController: Controller = {
  name: 'deploymentconfig',
  workload: deploymentConfigs,
  shortName: 'dc',
  watches: [],
  permissions: [],
  imagePushPermissions: [
    { resource: imageStreams, verbs: ['get', 'list'] },
    { resource: imageStreams, subresource: 'status', verbs: ['update'] },
  ],
  crds: [imageStreamCrd],
  reconcile: unbuilt,
  explain: unbuilt,
};
