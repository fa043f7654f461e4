import { expect, it } from 'vitest';
import { movingSetsOf, recalledMovingSets } from '../../../../shared/controllers/deployment/moving-sets.ts';
import { sortSets } from '../../../../shared/rollout/replica-sets.ts';
import { storedSet as set, storedDeployment } from '../../../support/stored.ts';

it.each([
  { name: 'leave out the empty ones', sets: [set('a', 0), set('b', 3), set('new', 0)], names: ['web-b', 'web-new'] },
  {
    name: 'include one that still has pods',
    sets: [set('a', 0, { status: { replicas: 1 } }), set('new', 1)],
    names: ['web-a', 'web-new'],
  },
  { name: 'are not noted if they are many', sets: ['a', 'b', 'c', 'new'].map((tag) => set(tag, 1)) },
  { name: 'nor under Recreate', spec: { strategy: { type: 'Recreate' } }, sets: [set('a', 0), set('new', 1)] },
])('the moving ReplicaSets $name', ({ spec, sets, names }) => {
  const deployment = storedDeployment(spec);
  expect(movingSetsOf(deployment, sortSets(deployment, sets))?.names).toEqual(names);
});

it.each([
  { name: 'reads by name after a change', lists: false },
  { name: 'also with a hint about one of them', hints: ['replicasets/web-new'], lists: false },
  { name: 'lists with a hint about another', hints: ['replicasets/web-a'], lists: true },
  { name: 'lists for a new generation', generation: 2, lists: true },
  { name: 'lists for a timer or a resync', sawChange: false, lists: true },
])('a pass $name', ({ hints = [], generation = 1, sawChange = true, lists }) => {
  const memo = { moving: { generation: 1, names: ['web-b', 'web-new'], resting: 1 } };
  expect(
    recalledMovingSets(storedDeployment({ metadata: { generation } }), { memo, hints, sawChange }) === undefined,
  ).toBe(lists);
});
