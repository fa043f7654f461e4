import { expect, it } from 'vitest';
import { fieldSelectorText, isLabelValue, selectorText, selects } from '../../../shared/cluster/selectors.ts';

it.each([
  ['In', ['web'], 'app=web', true],
  ['In', ['db', 'api'], 'app in (db,api)', false],
  ['NotIn', ['web'], 'app!=web', false],
  ['NotIn', ['db', 'api'], 'app notin (db,api)', true],
  ['Exists', undefined, 'app', true],
  ['DoesNotExist', undefined, '!app', false],
])('%s %j is written as %s', (operator, values, text, selectsWeb) => {
  const selector = { matchLabels: { tier: '' }, matchExpressions: [{ key: 'app', operator, values }] };
  expect(selectorText(selector)).toBe(`tier=,${text}`);
  expect(selects(selector, { tier: '', app: 'web' })).toBe(selectsWeb);
  expect(selects(selector, { app: 'web' })).toBe(false);
});

it("keeps a user's text from adding a term", () => {
  expect(() => selectorText({ matchLabels: { app: 'web,tier' } })).toThrow('"web,tier" is not valid');
  expect(fieldSelectorText({ reason: 'a,b=c\\' })).toBe(String.raw`reason=a\,b\=c\\`);
});

it('knows what a label can hold', () => {
  const valid = ['', 'A', 'v1.2_3-b', 'n'.repeat(63)];
  expect([...valid, '-5', 'end.', 'a b', 'é', 'n'.repeat(64)].filter(isLabelValue)).toEqual(valid);
});
