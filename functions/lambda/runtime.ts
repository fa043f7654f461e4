import { Logger } from '@aws-lambda-powertools/logger';
import { TIMING } from '../../shared/work/definition.ts';
import { defaultAwsClients, type Runtime, storesFor } from '../runtime.ts';
import { readSettings } from '../settings.ts';
import { embeddedMetrics } from './metrics.ts';

/** For a function that uses neither the queues nor the table. */
export const storelessRuntime = (): Omit<Runtime, 'queues' | 'table' | 'rows'> => ({
  settings: readSettings(process.env),
  timing: TIMING,
  log: new Logger(),
  metrics: embeddedMetrics(),
  now: Date.now,
});

export function lambdaRuntime(): Runtime {
  const runtime = storelessRuntime();
  return { ...runtime, ...storesFor(runtime.settings, defaultAwsClients()) };
}
