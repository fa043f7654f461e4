export const METRIC_NAMESPACE = 'Windlass';

/** Every metric and its unit. The only dimension is the installation, never an object. */
export const METRICS = {
  Passes: 'Count',
  PassErrors: 'Count',
  Retries: 'Count',
  SlowLanePasses: 'Count',
  RunawayPasses: 'Count',
  EventLag: 'Milliseconds',
  DeadlineLateness: 'Milliseconds',
  ForwarderHeartbeat: 'Count',
  SweepHeartbeat: 'Count',
} as const;

export type MetricName = keyof typeof METRICS;
