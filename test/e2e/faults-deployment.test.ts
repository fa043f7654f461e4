import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { deployments, replicaSets } from '../../shared/cluster/resources.ts';
import { eventually } from '../support/eventually.ts';
import { CHAOS_TIMING, SEEDS, startChaos } from '../support/faults/chaos.ts';
import { atEveryWrite } from '../support/faults/crashes.ts';
import { startFaultyWorld } from '../support/faults/faulty-world.ts';
import { expectWithinBounds, recordStates } from '../support/faults/history.ts';
import { deploymentOf, imageOf, rolling, tagOf } from '../support/objects.ts';
import { tableRows } from '../support/world.ts';

const REVISION = 'deployment.kubernetes.io/revision';

/** Runs the change, and checks every state that the ReplicaSets went through. */
async function withinBounds(space, bounds, change) {
  const recording = await recordStates(space, replicaSets);
  await change();
  const states = await recording();
  expectWithinBounds(states, bounds);
  for (const sets of states) expect(new Set(sets.map(tagOf)).size, 'ReplicaSets per template').toBe(sets.length);
}

async function rollOut(space, image: string, reason = 'NewReplicaSetAvailable') {
  await space.setImage(image);
  return eventually(async () => {
    const deployment = await space.reaches(reason);
    const set = (await space.list(replicaSets)).find((each) => imageOf(each) === image);
    expect(JSON.stringify(deployment.status.conditions)).toContain(set.metadata.name);
    return deployment;
  });
}

/** Asks for the revision before this one. Acting on it twice would come back to where it started. */
async function rollBackOnce(space, image: string) {
  const templates = await recordStates(space, deployments);
  await space.patch(deployments, 'web', { metadata: { annotations: { 'deprecated.deployment.rollback.to': '0' } } });
  await eventually(async () => expect(imageOf(await space.completes())).toBe(image));
  const images = (await templates()).map(([deployment]) => imageOf(deployment));
  expect(images.filter((each, index) => index > 0 && each !== images[index - 1])).toEqual([image]);
}

const settled = (spec) => async (space) => {
  await space.create(deployments, deploymentOf(spec));
  await space.completes();
};

describe('a fault at each write', () => {
  let world;
  beforeAll(async () => {
    world = await startFaultyWorld({ controllers: ['deployment'] });
    return world.stop;
  });

  it('leaves a rolling update within its bounds, and lets it end', () =>
    atEveryWrite(
      world,
      {
        prepare: settled({ replicas: 2, strategy: rolling(1, 0) }),
        run: (space) =>
          withinBounds(space, { most: 3, leastAvailable: 2 }, async () => {
            const { metadata } = await rollOut(space, 'web:v2');
            expect(metadata.annotations[REVISION]).toBe('2');
          }),
      },
      ['crash-before', 'crash-after', 'lost-reply', 500],
    ));

  it.concurrent('loses no deadline', () =>
    atEveryWrite(world, {
      prepare: settled({ replicas: 1, progressDeadlineSeconds: 2 }),
      run: (space) => rollOut(space, 'web:broken', 'ProgressDeadlineExceeded'),
    }));

  it.concurrent('rolls back once', () =>
    atEveryWrite(
      world,
      {
        async prepare(space) {
          await settled({ replicas: 1 })(space);
          await rollOut(space, 'web:v2');
        },
        run: (space) => rollBackOnce(space, 'web:v1'),
      },
      ['crash-after', 'lost-reply'],
    ));
});

describe('random faults of every kind', () => {
  let world;
  beforeAll(async () => {
    world = await startFaultyWorld({ controllers: ['deployment'], timing: CHAOS_TIMING });
  });
  afterAll(() => world.stop());

  const STRATEGIES = [
    { strategy: rolling(1, 0), bounds: { most: 4, leastAvailable: 3 } },
    { strategy: rolling(0, 1), bounds: { most: 3, leastAvailable: 2 } },
    { strategy: rolling(2, 1), bounds: { most: 5, leastAvailable: 2 } },
    { strategy: { type: 'Recreate' }, bounds: { most: 3, leastAvailable: 0 } },
  ];

  it.each(SEEDS)('break no invariant (WINDLASS_FAULT_SEED=%i)', { timeout: 240_000 }, async (seed) => {
    const stopChaos = startChaos(world.faults, seed);
    let struck;
    try {
      await Promise.all(
        [...STRATEGIES, ...STRATEGIES].map(async ({ strategy, bounds }, index) => {
          const space = await world.space();
          await settled({ strategy, progressDeadlineSeconds: 3 })(space);
          await withinBounds(space, bounds, async () => {
            if (index < STRATEGIES.length) await rollOut(space, 'web:v2');
            else await rollOut(space, 'web:broken', 'ProgressDeadlineExceeded');
            await rollBackOnce(space, 'web:v1');
          });
          await space.delete(deployments);
        }),
      );
    } finally {
      struck = stopChaos();
    }
    expect(Object.keys(struck).length, JSON.stringify(struck)).toBeGreaterThanOrEqual(12);
    await eventually(async () => expect(await tableRows(world.stack, 'key/')).toEqual([]));
  });
});
