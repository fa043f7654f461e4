import { annotationOf, type Deployment, integerAnnotationOf } from '../../cluster/objects.ts';
import { GUARD_LABEL } from '../../rollout/guard-record.ts';

const MODES = ['report', 'undo', 'hold'] as const;

const RESTARTS = 'windlass.dev/guard-restarts';
const CONFIG_GRACE = 'windlass.dev/guard-config-grace-seconds';
export const MIGRATION = 'windlass.dev/migration';

export type Mode = (typeof MODES)[number];

export interface Policy {
  /** Absent if the label's value is unknown. */
  mode?: Mode;
  restarts: number;
  configGraceMs: number;
  /** What the user should correct. */
  problems: string[];
}

/** What the Deployment's label and annotations ask for. A threshold that cannot be read leaves only reporting. */
export function policyOf(deployment: Deployment): Policy {
  const problems: string[] = [];
  const threshold = (name: string, least: number, fallback: number): number => {
    const text = annotationOf(deployment, name);
    const value = integerAnnotationOf(deployment, name);
    if (value !== undefined && value >= least) return value;
    if (text !== undefined) {
      problems.push(
        `Annotation ${name} is ${JSON.stringify(text.slice(0, 63))}, so the guard only reports. Set it to a whole number of ${least} or more.`,
      );
    }
    return fallback;
  };
  const thresholds = { restarts: threshold(RESTARTS, 1, 3), configGraceMs: threshold(CONFIG_GRACE, 0, 120) * 1000 };

  const value = deployment.metadata.labels?.[GUARD_LABEL];
  const mode = MODES.find((each) => each === value);
  if (mode) return { mode: problems.length > 0 ? 'report' : mode, ...thresholds, problems };
  const unknown = `Label ${GUARD_LABEL} is ${JSON.stringify(value)}, so this Deployment is not guarded. Set it to report, undo or hold.`;
  return { ...thresholds, problems: [unknown] };
}

export const migrationOf = (deployment: Deployment): string | undefined =>
  deployment.spec.template.metadata?.annotations?.[MIGRATION] ?? annotationOf(deployment, MIGRATION);
