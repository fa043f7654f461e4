import { expect, it } from 'vitest';
import { excessHistory, keptCurrent, newSetManifest } from '../../../../shared/controllers/deployment/revisions.ts';
import { rolledBack } from '../../../../shared/controllers/deployment/rollback.ts';
import { tagOf } from '../../../support/objects.ts';
import { storedSet as set, storedDeployment } from '../../../support/stored.ts';

const [REVISION, HISTORY] = ['revision', 'revision-history'].map((name) => `deployment.kubernetes.io/${name}`);
const numbered = (tag: string, revision, more = {}) => set(tag, 0, { notes: { revision }, ...more });

it.each([
  { name: 'is raised above the old ones', own: 1, old: [2, 5], revision: '6', history: '1' },
  { name: 'is never lowered', own: 9, old: [2], revision: '9' },
  { name: 'skips old ones that are no number', own: 1, old: ['many', 1], revision: '2', history: '1' },
  { name: 'is left alone if it is no number', own: 'many', old: [2], revision: 'many' },
])("the new ReplicaSet's revision $name", ({ own, old, revision, history }) => {
  const { annotations } = keptCurrent(
    storedDeployment(),
    numbered('new', own),
    old.map((each) => numbered('old', each)),
  ).metadata;
  expect([annotations[REVISION], annotations[HISTORY]]).toEqual([revision, history]);
});

it('drops the oldest entries to keep the history within 2000 characters', () => {
  const current = set('new', 0, { notes: { revision: 5000, 'revision-history': `1,${Array(499).fill('222')}` } });
  const history = keptCurrent(storedDeployment(), current, [numbered('old', 5001)]).metadata.annotations[HISTORY];
  expect(history).toBe(`${Array(499).fill('222')},5000`);
});

it('copies fields that it has never heard of', () => {
  const deployment = storedDeployment();
  deployment.spec.template.spec.fromTheFuture = { depth: [1] };
  expect(newSetManifest(deployment, [], 1).spec.template.spec.fromTheFuture).toEqual({ depth: [1] });
});

it.each([
  {
    name: 'goes by revision, not age',
    limit: 1,
    old: [numbered('a', 2, { age: 900 }), numbered('b', 1)],
    deleted: ['b'],
  },
  {
    name: 'spares one with pods, and takes no other instead',
    limit: 1,
    old: [numbered('a', 1, { status: { replicas: 1 } }), numbered('b', 2)],
    deleted: [],
  },
  {
    name: 'spares one whose status lags',
    limit: 0,
    old: [numbered('a', 1, { metadata: { generation: 2 } })],
    deleted: [],
  },
  {
    name: 'does not count one that is being deleted',
    limit: 1,
    old: [numbered('a', 1), numbered('b', 2, { metadata: { deletionTimestamp: 'now' } })],
    deleted: [],
  },
])('cleanup $name', ({ limit, old, deleted }) => {
  expect(excessHistory(storedDeployment({ revisionHistoryLimit: limit }), old).map(tagOf)).toEqual(deleted);
});

it('removes a rollback request that has nothing to go back to', () => {
  const requesting = storedDeployment({ metadata: { annotations: { 'deprecated.deployment.rollback.to': '0' } } });
  const { deployment, event } = rolledBack(requesting, [numbered('new', 1)], 0);
  expect([deployment.metadata.annotations, event.message]).toEqual([{}, 'Unable to find last revision.']);
});
