import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import {
  encodeRevision,
  excessHistory,
  hashFor,
  newHash,
  podsToRelabel,
  revisionManifest,
  sortHistory,
} from '../../../../shared/controllers/daemonset/revisions.ts';
import { templateOf } from '../../../support/objects.ts';
import { daemonSet } from './fixtures.ts';

const hashed = (hash: string) => ({ metadata: { name: hash, labels: { 'controller-revision-hash': hash } } });
const revision = (number: number, template = templateOf('web', `web:old-${number}`)) => ({
  ...hashed(`h${number}`),
  revision: number,
  data: { spec: { template: { ...template, $patch: 'replace' } } },
});
const numbersOf = (revisions) => revisions.map((each) => each.revision);

describe("a revision's bytes", () => {
  it('are sorted and escaped as Kubernetes does it', () => {
    expect(encodeRevision({ b: '<é>&\u2028\u2029\\u003c', 9: 1, 10: [{ z: 1, $patch: 2 }] })).toBe(
      String.raw`{"10":[{"$patch":2,"z":1}],"9":1,"b":"\u003cé\u003e\u0026\u2028\u2029\\u003c"}`,
    );
  });

  it('hold any template so that it is found again', () => {
    const text = fc.string({ unit: fc.oneof(fc.constantFrom(...'<>&\\"\u2028'), fc.string({ unit: 'binary' })) });
    fc.assert(
      fc.property(fc.dictionary(text, text), (annotations) => {
        const owner = daemonSet({ template: { metadata: { annotations }, spec: {} } });
        const bytes = encodeRevision(revisionManifest(owner, []));
        expect(bytes).not.toMatch(/[<>&\u2028\u2029]/);
        expect(sortHistory(owner, [JSON.parse(bytes)]).current).toBeDefined();
      }),
      { seed: 1, numRuns: 50 },
    );
  });
});

describe('history', () => {
  const { template } = daemonSet().spec;

  it('has the highest of equal revisions as its current one', () => {
    const owned = [revision(10), revision(9, template), revision(2), revision(3, template)];
    const { current, duplicates, old } = sortHistory(daemonSet(), owned);
    expect([current.revision, numbersOf(duplicates), numbersOf(old)]).toEqual([9, [3], [2, 10]]);
    expect(revisionManifest(daemonSet(), old).revision).toBe(11);
  });

  it('takes a template that is spelt differently for another, under another name', () => {
    const respelt = { ...template, metadata: { ...template.metadata, creationTimestamp: null } };
    expect(sortHistory(daemonSet(), [revision(1, respelt)]).current).toBeUndefined();
    expect(newHash(daemonSet({ template: respelt }))).not.toBe(newHash(daemonSet()));
  });

  it("relabels a duplicate's pods and no others", () => {
    const pods = ['h1', 'h2', 'h3'].map(hashed);
    expect(podsToRelabel([revision(2), hashed('h3')], 'h3', pods)).toEqual([hashed('h2')]);
  });

  it('gives a revision without a hash one that a label can hold', () => {
    expect(hashFor({ metadata: { name: 'by-hand' } })).toBe('by-hand');
    expect(hashFor({ metadata: { name: 'n'.repeat(64) } })).toMatch(/^\w{10}$/);
  });

  it.each([
    ['keeps as many as the limit', 4, [], []],
    ['loses the lowest first', 2, [], [1, 2]],
    ['passes over what a pod uses, for the next', 2, ['h1'], [2, 3]],
    ['stays above the limit for its pods', 0, ['h1', 'h3'], [2, 4]],
  ])('%s', (_name, revisionHistoryLimit, used, expected) => {
    const old = [1, 2, 3, 4].map((number) => revision(number));
    expect(numbersOf(excessHistory(daemonSet({ revisionHistoryLimit }), old, used.map(hashed)))).toEqual(expected);
  });
});
