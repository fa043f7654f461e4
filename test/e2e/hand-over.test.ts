import { beforeAll, expect, it } from 'vitest';
import { deployments, pods, replicaSets } from '../../shared/cluster/resources.ts';
import { consistently, eventually } from '../support/eventually.ts';
import { startFaultyWorld } from '../support/faults/faulty-world.ts';
import { deploymentOf, rolling, tagOf } from '../support/objects.ts';
import { tableRows } from '../support/world.ts';

let world;
beforeAll(async () => {
  world = await startFaultyWorld({ controllers: ['deployment'] });
  await world.stopWindlass();
  return world.stop;
});

/** A template with much for two controllers to read differently. */
const template = {
  metadata: { labels: { app: 'web' }, annotations: {} },
  spec: {
    containers: [
      {
        name: 'app',
        image: 'web:v1',
        env: [],
        securityContext: {},
        resources: { limits: { cpu: 0.5, memory: '1024Mi' } },
      },
    ],
    volumes: [{ name: 'scratch', emptyDir: {} }],
  },
};

async function makeOnePodReady(space) {
  const waiting = await eventually(async () => {
    const pod = (await space.list(pods)).find((each) => tagOf(each) === 'manual' && each.status.phase === 'Pending');
    expect(pod).toBeDefined();
    return pod;
  });
  await space.patch(
    pods,
    waiting.metadata.name,
    { status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] } },
    'status',
  );
}

const hasSizes = (space, sizes) =>
  eventually(async () => {
    expect(await space.sizes()).toEqual(sizes);
    expect(await space.list(pods)).toHaveLength(Object.values(sizes).reduce((sum, size) => sum + size));
  });

it('takes over from kube-controller-manager and hands back without restarting a pod', {
  timeout: 240_000,
}, async () => {
  const [settled, midway, shared] = await Promise.all([world.space(), world.space(), world.space()]);
  let builtIn = world.sandbox.startControllerManager(['deployment']);
  for (const space of [settled, midway, shared]) {
    await space.create(deployments, deploymentOf({ template, strategy: rolling(1, 0) }));
    await space.completes();
  }
  await midway.setImage('web:manual');
  await hasSizes(midway, { v1: 3, manual: 1 });
  const writes = [];
  world.faults.cluster.add(({ isWrite, namespace }) => void (isWrite && writes.push(namespace)));

  // Both run by mistake.
  await world.startWindlass();
  await eventually(async () => expect(await tableRows(world.stack, 'checkpoint/')).toHaveLength(2));
  await shared.setImage('web:v2');
  await shared.completes();
  await eventually(async () =>
    expect((await shared.events('StandingDown')).join()).toContain('--controllers=*,-deployment'),
  );
  expect(await shared.list(replicaSets)).toHaveLength(2);
  expect(writes).toEqual([]);

  // Windlass takes over by itself.
  await builtIn.kill();
  const [settledPods, midwayPods] = [await settled.podIds(), await midway.list(pods)];
  await makeOnePodReady(midway);
  await shared.setImage('web:v3');
  await hasSizes(midway, { v1: 2, manual: 2 });
  await hasSizes(shared, { v1: 0, v2: 0, v3: 3 });
  const survivors = await midway.podIds();
  expect(midwayPods.filter(({ metadata }) => !survivors.includes(metadata.uid)).map(tagOf)).toEqual(['v1']);
  await eventually(async () => expect(await tableRows(world.stack, `key/deployment/${settled.name}/`)).toEqual([]));
  expect(writes).not.toContain(settled.name);
  await shared.completes();

  // And hands back.
  await world.stopWindlass();
  const before = await Promise.all([settled, midway, shared].map((space) => space.podIds()));
  builtIn = world.sandbox.startControllerManager(['deployment']);
  for (const space of [settled, midway, shared]) {
    await space.patch(deployments, 'web', { spec: { revisionHistoryLimit: 9 } });
    await eventually(async () => {
      const { metadata, status } = await space.get(deployments);
      expect(status.observedGeneration).toBe(metadata.generation);
    });
  }
  await consistently(
    async () => expect(await Promise.all([settled, midway, shared].map((space) => space.podIds()))).toEqual(before),
    1000,
  );
  expect(before[0]).toEqual(settledPods);
  await makeOnePodReady(midway);
  await hasSizes(midway, { v1: 1, manual: 3 });
});
