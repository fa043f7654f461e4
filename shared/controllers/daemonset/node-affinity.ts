import type { Labels, PodSpec } from '../../cluster/objects.ts';
import { isLabelValue, meets, type Requirement } from '../../cluster/selectors.ts';

export const NODE_NAME_FIELD = 'metadata.name';

/** Kubernetes compares 64-bit integers, which a JavaScript number cannot hold. */
const integerOf = (text = ''): bigint | undefined =>
  /^\d+$/.test(text) && BigInt(text) < 2n ** 63n ? BigInt(text) : undefined;

/** A malformed requirement holds nowhere, even one that says `NotIn`. */
function holdsForLabels(requirement: Requirement, labels: Labels): boolean {
  const { key, operator, values = [] } = requirement;
  if (operator === 'Gt' || operator === 'Lt') {
    const [actual, bound] = [integerOf(labels[key]), integerOf(values[0])];
    if (values.length !== 1 || actual === undefined || bound === undefined) return false;
    return operator === 'Gt' ? actual > bound : actual < bound;
  }
  const takesValues = operator === 'In' || operator === 'NotIn';
  return takesValues === values.length > 0 && values.every(isLabelValue) && meets(requirement, labels);
}

const holdsForName = ({ key, operator, values = [] }: Requirement, name: string): boolean =>
  key === NODE_NAME_FIELD && values.length === 1 && operator === (values[0] === name ? 'In' : 'NotIn');

export function meetsRequiredAffinity({ affinity }: PodSpec, name: string, labels: Labels): boolean {
  const required = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  if (!required) return true;
  return (required.nodeSelectorTerms ?? []).some(
    ({ matchExpressions = [], matchFields = [] }) =>
      matchExpressions.length + matchFields.length > 0 &&
      matchExpressions.every((requirement) => holdsForLabels(requirement, labels)) &&
      matchFields.every((requirement) => holdsForName(requirement, name)),
  );
}
