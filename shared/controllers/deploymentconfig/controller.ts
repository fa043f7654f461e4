import { events, pods } from '../../cluster/resources.ts';
import type { Controller } from '../controller.ts';
import { configCrd } from './config-crd.ts';
import { explain } from './explain.ts';
import { imageStreamCrd } from './image-stream-crd.ts';
import { type DeploymentConfig, deploymentConfigs, imageStreams, replicationControllers } from './objects.ts';
import { reconcile } from './reconcile.ts';
import { watches } from './watches.ts';

export const deploymentConfigController: Controller<DeploymentConfig> = {
  name: 'deploymentconfig',
  workload: deploymentConfigs,
  shortName: 'dc',
  watches,
  permissions: [
    { resource: deploymentConfigs, verbs: ['update'] },
    { resource: deploymentConfigs, subresource: 'status', verbs: ['update'] },
    { resource: deploymentConfigs, subresource: 'finalizers', verbs: ['update'] },
    { resource: replicationControllers, verbs: ['get', 'list', 'create', 'patch', 'delete'] },
    // The only patch removes the finalizer that a hook or deployer pod is created with.
    { resource: pods, verbs: ['get', 'list', 'create', 'patch', 'delete'] },
    { resource: imageStreams, verbs: ['get', 'create', 'patch'] },
    { resource: events, verbs: ['list'] },
  ],
  imagePushPermissions: [
    { resource: imageStreams, verbs: ['get', 'list'] },
    { resource: imageStreams, subresource: 'status', verbs: ['update'] },
  ],
  crds: [configCrd, imageStreamCrd],
  reconcile,
  explain,
};
