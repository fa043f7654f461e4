import { Metrics } from '@aws-lambda-powertools/metrics';
import { METRIC_NAMESPACE, METRICS } from '../../shared/work/metrics.ts';
import type { Runtime } from '../runtime.ts';

/** Metrics as log lines, which CloudWatch extracts. They take no request and no permission. */
export function embeddedMetrics(): Runtime['metrics'] {
  const metrics = new Metrics({ namespace: METRIC_NAMESPACE });
  return {
    add: (name, value) => void metrics.addMetric(name, METRICS[name], value),
    flush() {
      // Powertools logs a warning for an empty flush.
      if (metrics.hasStoredMetrics()) metrics.publishStoredMetrics();
    },
  };
}
