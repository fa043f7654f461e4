import { Cluster } from '../../shared/cluster/cluster.ts';
import { clusterTransport } from '../lambda/cluster-transport.ts';
import { storelessRuntime } from '../lambda/runtime.ts';
import type { Handler } from '../runtime.ts';
import { imagePushHandler } from './handler.ts';

const runtime = storelessRuntime();
const cluster = new Cluster(clusterTransport(runtime.settings));

export const handler: Handler<unknown> = imagePushHandler({ ...runtime, cluster });
