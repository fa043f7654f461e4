import type { Stored } from '../../cluster/objects.ts';
import { pods } from '../../cluster/resources.ts';
import type { Wake, Watch } from '../controller.ts';
import { childWatch, workloadWatch } from '../routing.ts';
import { streamIdOf } from './image-streams.ts';
import { directStreamsOf } from './image-triggers.ts';
import { type DeploymentConfig, deploymentConfigs, imageStreams, replicationControllers } from './objects.ts';
import { TASK_FOR } from './task-pods.ts';
import { CONFIG_NAME, configNameIn } from './versions.ts';

function configOfTask({ metadata: { namespace, labels } }: Stored): Wake[] {
  const name = configNameIn(labels?.[TASK_FOR]);
  return name === undefined ? [] : [{ namespace, name }];
}

const taskWatch: Watch = {
  resource: pods,
  labelSelector: TASK_FOR,
  trace: () => undefined,
  route: ({ object }) => configOfTask(object),
};

/** A trigger may name a stream of any namespace. */
const streamWatch: Watch = {
  resource: imageStreams,
  trace: () => undefined,
  route({ object: { metadata } }, find) {
    const id = streamIdOf({ namespace: metadata.namespace, stream: metadata.name });
    return find<DeploymentConfig>(undefined, (config) =>
      [...directStreamsOf(config), ...(config.status?.indirectImageStreams ?? [])].includes(id),
    );
  },
};

export const watches: Watch[] = [
  workloadWatch(deploymentConfigs),
  childWatch({
    resource: replicationControllers,
    ownerResource: deploymentConfigs,
    reportsGeneration: true,
    namedOwner: ({ metadata }) => metadata.labels?.[CONFIG_NAME] || configNameIn(metadata.name),
    adoptedByName: true,
  }),
  taskWatch,
  streamWatch,
];
