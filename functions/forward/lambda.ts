import { clusterTransport } from '../lambda/cluster-transport.ts';
import { lambdaRuntime } from '../lambda/runtime.ts';
import { type Handler, withCluster } from '../runtime.ts';
import { forwardHandler } from './handler.ts';

const runtime = lambdaRuntime();

export const handler: Handler<unknown> = forwardHandler(withCluster(runtime, clusterTransport(runtime.settings)));
