import type { LabelSelector, Labels } from './objects.ts';

export interface Requirement {
  key: string;
  operator: string;
  values?: string[];
}

export const isLabelValue = (text: string): boolean => /^([a-z\d]([\w.-]{0,61}[a-z\d])?)?$/i.test(text);

const requirementsOf = ({ matchLabels = {}, matchExpressions = [] }: LabelSelector): Requirement[] => [
  ...Object.entries(matchLabels).map(([key, value]) => ({ key, operator: 'In', values: [value] })),
  ...matchExpressions,
];

export function meets({ key, operator, values = [] }: Requirement, labels: Labels = {}): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    default:
      return false;
  }
}

export const selects = (selector: LabelSelector, labels?: Labels): boolean =>
  requirementsOf(selector).every((requirement) => meets(requirement, labels));

export const selectsEverything = (selector: LabelSelector): boolean => requirementsOf(selector).length === 0;

/** The selector as a list request takes it. The syntax has no escapes, so text that would change it is refused. */
export function selectorText(selector: LabelSelector): string {
  const terms = requirementsOf(selector).map(({ key, operator, values = [] }) => {
    const invalid = [key, ...values].find((text) => /[^\w./-]/.test(text));
    if (invalid !== undefined) throw new Error(`${JSON.stringify(invalid)} is not valid in a label selector.`);
    if (operator === 'Exists') return key;
    if (operator === 'DoesNotExist') return `!${key}`;
    if (values.length === 1) return `${key}${operator === 'In' ? '=' : '!='}${values[0]}`;
    return `${key} ${operator.toLowerCase()} (${values.join(',')})`;
  });
  return terms.join(',');
}

export const fieldSelectorText = (fields: Record<string, string>): string =>
  Object.entries(fields)
    .map(([field, value]) => `${field}=${value.replace(/[\\,=]/g, '\\$&')}`)
    .join(',');
