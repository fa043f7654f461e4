import type { Resources } from './template.ts';

export interface Call {
  role: string;
  /** The API's name for it, such as `sqs:SendMessageBatch`. */
  operation: string;
  /** IAM's name for it, such as `sqs:SendMessage`. */
  action: string;
  resource: string;
  context?: Record<string, string>;
}

export const statementsOf = (all: Resources, role: string) =>
  all('IAM::Policy')
    .filter(({ Roles }) => Roles.includes(role))
    .flatMap(({ PolicyDocument }) => PolicyDocument.Statement);

function matches(patterns: string | string[], value: string | undefined) {
  const expression = (pattern: string) =>
    pattern
      .replace(/[.+^${}()|[\]\\]/g, '\\$&')
      .replaceAll('?', '.')
      .replaceAll('*', '.*');
  return value !== undefined && [patterns].flat().some((pattern) => new RegExp(`^${expression(pattern)}$`).test(value));
}

function holds({ StringEquals = {}, ArnLike = {}, ...others }, context = {}) {
  if (Object.keys(others).length > 0) throw new Error(`Cannot evaluate the condition ${JSON.stringify(others)}.`);
  return (
    Object.entries(StringEquals).every(([key, value]) => context[key] === value) &&
    Object.entries(ArnLike).every(([key, pattern]) => matches(pattern, context[key]))
  );
}

/** IAM's rule for an identity policy: some statement allows the call, and none denies it. */
export function isAllowed(all: Resources, { role, action, resource, context }: Omit<Call, 'operation'>) {
  const effects = statementsOf(all, role)
    .filter(({ Action, Resource }) => matches(Action, action) && matches(Resource, resource))
    .filter(({ Condition = {} }) => holds(Condition, context))
    .map(({ Effect }) => Effect);
  return effects.includes('Allow') && !effects.includes('Deny');
}
