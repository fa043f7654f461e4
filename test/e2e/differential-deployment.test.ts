import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, describe, expect, it } from 'vitest';
import { deployments, pods, replicaSets } from '../../shared/cluster/resources.ts';
import { refuseCreates } from '../support/admission.ts';
import { deploymentSnapshot } from '../support/deployment-snapshot.ts';
import { startPair } from '../support/differential.ts';
import { eventually } from '../support/eventually.ts';
import { conditionIn, deploymentOf, imageOf, rolling, tagOf, templateOf } from '../support/objects.ts';
import { countPodsAfterOwner } from '../support/peer-order.ts';

let pair;
beforeAll(async () => {
  pair = await startPair('deployment', deploymentSnapshot);
  const stopOrdering = await countPodsAfterOwner(pair.theirs.sandbox);
  return () => pair.stop().finally(stopOrdering);
});

const PREFIX = 'deployment.kubernetes.io/';
const create =
  (spec = {}) =>
  (space) =>
    space.create(deployments, deploymentOf(spec));
const image = (tag: string) => (space) => space.setImage(`web:${tag}`);
const change = (spec) => (space) => space.patch(deployments, 'web', { spec });
const annotate = (annotations) => (space) => space.patch(deployments, 'web', { metadata: { annotations } });
const kubectl = (command: string) => (space) => space.kubectl(...command.split(' '));
const setOf = async (space, tag: string) => (await space.list(replicaSets)).find((set) => tagOf(set) === tag);

const sizesIn = ({ sets }) => Object.fromEntries(sets.map(({ tag, spec }) => [tag, spec.replicas]));
const revisionsIn = ({ sets }) =>
  Object.fromEntries(sets.map(({ tag, annotations }) => [tag, annotations[`${PREFIX}revision`]]));
const reasonIn = (snapshot, type = 'Progressing') => conditionIn(snapshot.deployments[0], type)?.reason;

/** Ages have one-second resolution, and a tie is broken by the name, which holds the hash. */
const nextSecond = () => sleep(1000);

async function startingWith(spec = {}) {
  const twins = await pair.twins();
  await twins.both(create(spec));
  if (!spec.paused && !spec.image) await twins.both((space) => space.completes());
  return twins;
}

async function through(twins, ...tags: string[]) {
  for (const tag of tags) {
    await twins.both(image(tag));
    await twins.both((space) =>
      eventually(async () => {
        await space.completes();
        expect((await setOf(space, tag)).spec.replicas).toBeGreaterThan(0);
      }),
    );
  }
  return twins.agree();
}

/** Waits for the state that the rules predict, so that agreeing on a passing one proves nothing. */
const agreeOn = (twins, read, expected) =>
  eventually(async () => {
    const snapshot = await twins.agree();
    expect(read(snapshot)).toEqual(expected);
    return snapshot;
  });

async function stuckAt10() {
  const twins = await startingWith({ replicas: 10, strategy: rolling(3, 2) });
  await nextSecond();
  await twins.both(image('broken'));
  await agreeOn(twins, sizesIn, { v1: 8, broken: 5 });
  return twins;
}

const sameEvents = (twins, reason: string) =>
  eventually(async () => {
    const [ours, theirs] = await twins.both(async (space) =>
      (await space.events(reason)).map((line) => line.replace(/web-\w+/, 'web-*')).sort(),
    );
    expect(ours).not.toEqual([]);
    expect(ours).toEqual(theirs);
  });

const orphanOf = (name: string, tag: string, app = 'web') => ({
  metadata: { name, labels: { app } },
  spec: {
    replicas: 2,
    selector: { matchLabels: { app, set: name } },
    template: { ...templateOf(app, `web:${tag}`), metadata: { labels: { app, set: name } } },
  },
});

describe.concurrent('Windlass and kube-controller-manager agree', () => {
  describe('on rolling out', () => {
    it('with the default strategy, events included', async () => {
      const twins = await startingWith();
      expect(sizesIn(await through(twins, 'v2'))).toEqual({ v1: 0, v2: 3 });
      await sameEvents(twins, 'ScalingReplicaSet');
    });

    it.each([
      { replicas: 10, strategy: rolling('25%', '25%'), sizes: { v1: 8, broken: 5 } },
      { replicas: 2, strategy: rolling(0, '10%'), sizes: { v1: 1, broken: 1 } },
      { replicas: 3, strategy: rolling('100%', 0), sizes: { v1: 3, broken: 3 } },
      { replicas: 3, strategy: rolling(0, 9), sizes: { v1: 0, broken: 3 } },
      { replicas: 0, strategy: rolling(1, 1), sizes: { v1: 0, broken: 0 } },
      { replicas: 3, strategy: { type: 'Recreate' }, sizes: { v1: 0, broken: 3 } },
    ])(
      'a broken image to $replicas replicas under $strategy.type $strategy.rollingUpdate',
      async ({ sizes, ...spec }) => {
        const twins = await startingWith(spec);
        await twins.both(image('broken'));
        await agreeOn(twins, sizesIn, sizes);
      },
    );

    it('over a rollout that is stuck', async () => {
      const twins = await stuckAt10();
      await nextSecond();
      await twins.both(image('unready'));
      await agreeOn(twins, sizesIn, { v1: 8, broken: 0, unready: 5 });
      expect(sizesIn(await through(twins, 'v2'))).toEqual({ v1: 0, broken: 0, unready: 0, v2: 10 });
    });

    it('past old pods that never got ready', async () => {
      const twins = await startingWith({ image: 'web:broken', strategy: rolling(1, 0) });
      await agreeOn(twins, sizesIn, { broken: 3 });
      expect(sizesIn(await through(twins, 'v2'))).toEqual({ broken: 0, v2: 3 });
    });

    it('by Recreate, which waits for a terminating pod', async () => {
      const twins = await startingWith({ replicas: 1, strategy: { type: 'Recreate' } });
      const setFinalizers = (finalizers) => async (space) =>
        space.patch(pods, (await space.list(pods))[0].metadata.name, { metadata: { finalizers } });
      await twins.both(setFinalizers(['example.com/hold']));
      await twins.both(image('v2'));
      await agreeOn(twins, sizesIn, { v1: 0 });
      await twins.both(setFinalizers(null));
      await agreeOn(twins, sizesIn, { v1: 0, v2: 1 });
    });

    it('with minReadySeconds, which starts no rollout', async () => {
      const twins = await startingWith({ replicas: 1 });
      expect((await twins.step(change({ minReadySeconds: 1 }))).sets).toMatchObject([{ spec: { minReadySeconds: 1 } }]);
      await through(twins, 'v2');
    });
  });

  describe('on scaling and pausing', () => {
    it('a settled Deployment, to zero and back', async () => {
      const twins = await startingWith();
      for (const replicas of [5, 0, 2]) {
        await twins.both(kubectl(`scale deploy/web --replicas=${replicas}`));
        await agreeOn(twins, sizesIn, { v1: replicas });
      }
    });

    it('in proportion during a rollout', async () => {
      const twins = await stuckAt10();
      await twins.both(change({ paused: true }));
      await twins.agree();
      await twins.both(change({ replicas: 15 }));
      await agreeOn(twins, sizesIn, { v1: 11, broken: 7 });
      await twins.both(change({ replicas: 4 }));
      await agreeOn(twins, sizesIn, { v1: 4, broken: 3 });
      await twins.both(change({ paused: false, replicas: 0 }));
      await agreeOn(twins, sizesIn, { v1: 0, broken: 0 });
    });

    it('an unpaused rollout, which then goes on', async () => {
      const twins = await stuckAt10();
      await twins.both(change({ replicas: 15 }));
      await agreeOn(twins, sizesIn, { v1: 11, broken: 7 });
    });

    it('a paused Deployment whose new ReplicaSet saturates', async () => {
      const twins = await startingWith({ replicas: 2, strategy: rolling(2, 0) });
      await twins.step(image('manual'));
      await twins.step(change({ paused: true }));
      await twins.both(async (space) => {
        for (const pod of (await space.list(pods)).filter((each) => tagOf(each) === 'manual')) {
          const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
          await space.patch(pods, pod.metadata.name, { status }, 'status');
        }
      });
      await agreeOn(twins, sizesIn, { v1: 0, manual: 2 });
    });

    it('with kubectl rollout pause and resume', async () => {
      const twins = await startingWith();
      expect(reasonIn(await twins.step(kubectl('rollout pause deploy/web')))).toBe('DeploymentPaused');
      expect(sizesIn(await twins.step(image('v2')))).toEqual({ v1: 3 });
      await twins.both(kubectl('rollout resume deploy/web'));
      await agreeOn(twins, sizesIn, { v1: 0, v2: 3 });
    });

    it('a Deployment that is created paused', async () => {
      const twins = await startingWith({ paused: true });
      expect((await twins.agree()).sets).toEqual([]);
      await twins.both(change({ paused: false }));
      await agreeOn(twins, reasonIn, 'NewReplicaSetAvailable');
    });

    it('the count and the template in one change', async () => {
      const twins = await startingWith({ strategy: rolling(1, 0) });
      await twins.both(change({ replicas: 5, template: templateOf('web', 'web:broken') }));
      await agreeOn(twins, sizesIn, { v1: 5, broken: 1 });
    });
  });

  describe('on revisions', () => {
    it('and annotations, through kubectl rollout history and undo', async () => {
      const twins = await startingWith({
        replicas: 1,
        metadata: { annotations: { 'kubernetes.io/change-cause': 'first', team: 'a' } },
      });
      await twins.both((space) =>
        space.patch(deployments, 'web', {
          metadata: { annotations: { 'kubernetes.io/change-cause': 'second', team: null } },
          spec: { template: templateOf('web', 'web:v2') },
        }),
      );
      await agreeOn(twins, sizesIn, { v1: 0, v2: 1 });
      await twins.both(kubectl('rollout undo deploy/web'));
      const { sets } = await agreeOn(twins, revisionsIn, { v1: '3', v2: '2' });
      expect(sets[0].annotations[`${PREFIX}revision-history`]).toBe('1');
      const [ours, theirs] = await twins.both(kubectl('rollout history deploy/web'));
      expect(ours).toBe(theirs);
      expect(ours).toMatch(/2 +second\n3 +first/);
    });

    it('when a template is only spelt differently', async () => {
      const memory = (amount) => ({
        spec: { containers: [{ name: 'app', image: 'web:v1', resources: { limits: { memory: amount } } }] },
      });
      const twins = await startingWith({ replicas: 1, template: { ...templateOf('web', ''), ...memory('1Gi') } });
      expect((await twins.step(change({ template: memory('1073741824') }))).sets).toHaveLength(1);
    });

    it.each([
      { revisionHistoryLimit: 0, kept: { v4: '4' } },
      { revisionHistoryLimit: 2, kept: { v2: '2', v3: '3', v4: '4' } },
    ])('cut to a limit of $revisionHistoryLimit', async ({ revisionHistoryLimit, kept }) => {
      const twins = await startingWith({ replicas: 1, revisionHistoryLimit });
      await through(twins, 'v2', 'v3', 'v4');
      await agreeOn(twins, revisionsIn, kept);
    });

    it.each([
      { to: '0', ends: 'web:v2', reason: 'DeploymentRollback' },
      { to: '1', ends: 'web:v1', reason: 'DeploymentRollback' },
      { to: '3', ends: 'web:v3', reason: 'DeploymentRollbackTemplateUnchanged' },
      { to: '9', ends: 'web:v3', reason: 'DeploymentRollbackRevisionNotFound' },
    ])('after a request to roll back to $to', async ({ to, ends, reason }) => {
      const twins = await startingWith({ replicas: 1 });
      await through(twins, 'v2', 'v3');
      await twins.both(annotate({ 'deprecated.deployment.rollback.to': to }));
      await agreeOn(twins, (snapshot) => imageOf(snapshot.deployments[0]), ends);
      await sameEvents(twins, reason);
    });

    it('after a hash collision with a ReplicaSet that was relabelled', async () => {
      const twins = await startingWith({ replicas: 1 });
      await twins.both(async (space) =>
        space.patch(replicaSets, (await setOf(space, 'v1')).metadata.name, { metadata: { labels: { app: 'moved' } } }),
      );
      const { sets } = await agreeOn(twins, (snapshot) => snapshot.deployments[0].status.collisionCount, 1);
      expect(sets.map(({ labels, owners }) => [labels.app, owners?.length])).toEqual([
        ['moved', undefined],
        ['web', 1],
      ]);
    });
  });

  describe('on ownership', () => {
    it('of an orphan that was there first', async () => {
      const twins = await pair.twins();
      await twins.step((space) => space.create(replicaSets, orphanOf('legacy', 'old')));
      await twins.both(create());
      const { sets } = await agreeOn(twins, sizesIn, { old: 0, v1: 3 });
      expect(sets[0].owners).toMatchObject([{ kind: 'Deployment', name: 'web' }]);
    });

    it('of orphans that come later, matching or not', async () => {
      const twins = await startingWith();
      await twins.both((space) => space.create(replicaSets, orphanOf('stranger', 'other', 'other')));
      await twins.both((space) => space.create(replicaSets, orphanOf('late', 'old')));
      await agreeOn(twins, sizesIn, { old: 0, other: 2, v1: 3 });
    });

    it('after a delete that orphans, and a create under the same name', async () => {
      const twins = await startingWith();
      const before = await twins.ours.podIds();
      await twins.both(kubectl('delete deploy/web --cascade=orphan'));
      expect((await twins.agree()).sets[0].owners).toBeUndefined();
      await twins.both(create());
      await agreeOn(twins, reasonIn, 'NewReplicaSetAvailable');
      expect(await twins.ours.podIds()).toEqual(before);
    });

    it('with overlapping selectors', async () => {
      const twins = await startingWith();
      const twin = {
        name: 'twin',
        replicas: 2,
        selector: { matchLabels: { app: 'web' } },
        template: templateOf('web', 'web:twin'),
      };
      await twins.both(create(twin));
      await agreeOn(twins, sizesIn, { v1: 3, twin: 2 });
    });

    it('with a selector of expressions', async () => {
      const matchExpressions = [
        { key: 'app', operator: 'In', values: ['web', 'www'] },
        { key: 'canary', operator: 'DoesNotExist' },
      ];
      const twins = await startingWith({ replicas: 1, selector: { matchExpressions } });
      expect(sizesIn(await through(twins, 'v2'))).toEqual({ v1: 0, v2: 1 });
    });

    it('of a ReplicaSet that someone resizes or deletes', async () => {
      const twins = await startingWith();
      await twins.both(async (space) =>
        space.patch(replicaSets, (await setOf(space, 'v1')).metadata.name, { spec: { replicas: 7 } }),
      );
      await agreeOn(twins, sizesIn, { v1: 3 });
      await twins.both(async (space) => space.delete(replicaSets, (await setOf(space, 'v1')).metadata.name));
      await agreeOn(twins, sizesIn, { v1: 3 });
    });

    it('of an empty ReplicaSet that someone fills, and an orphan that comes, during a rollout', async () => {
      const twins = await startingWith({ replicas: 2, strategy: rolling(1, 0) });
      await through(twins, 'v2');
      await nextSecond();
      await twins.both(image('broken'));
      await agreeOn(twins, sizesIn, { v1: 0, v2: 2, broken: 1 });
      await twins.both(async (space) =>
        space.patch(replicaSets, (await setOf(space, 'v1')).metadata.name, { spec: { replicas: 1 } }),
      );
      await agreeOn(twins, sizesIn, { v1: 0, v2: 2, broken: 1 });
      await twins.both((space) => space.create(replicaSets, orphanOf('late', 'unready')));
      await agreeOn(twins, sizesIn, { v1: 0, v2: 2, unready: 0, broken: 1 });
    });

    it('while the Deployment is being deleted', async () => {
      const twins = await startingWith({ metadata: { finalizers: ['example.com/hold'] } });
      await twins.both((space) => space.delete(deployments));
      expect(sizesIn(await twins.step(change({ replicas: 5, template: templateOf('web', 'web:v2') })))).toEqual({
        v1: 3,
      });
    });
  });

  describe('on conditions', () => {
    it('when the deadline passes, through a pause, until a fix', async () => {
      const twins = await startingWith({ progressDeadlineSeconds: 3 });
      await twins.both(image('broken'));
      await agreeOn(twins, reasonIn, 'ProgressDeadlineExceeded');
      await expect(twins.ours.kubectl('rollout', 'status', 'deploy/web')).rejects.toThrow(
        'exceeded its progress deadline',
      );
      expect(reasonIn(await twins.step(change({ paused: true })))).toBe('ProgressDeadlineExceeded');
      await twins.step(change({ paused: false }));
      expect(reasonIn(await through(twins, 'v2'))).toBe('NewReplicaSetAvailable');
      expect(await twins.ours.kubectl('rollout', 'status', 'deploy/web')).toContain('successfully rolled out');
    });

    it('when the deadline is taken away', async () => {
      const twins = await startingWith();
      expect(reasonIn(await twins.step(change({ progressDeadlineSeconds: 2147483647 })))).toBeUndefined();
      await twins.both(image('broken'));
      expect(reasonIn(await agreeOn(twins, sizesIn, { v1: 3, broken: 1 }))).toBeUndefined();
    });

    it('when pods are refused', async () => {
      const twins = await startingWith({ replicas: 1 });
      await twins.both((space) => refuseCreates(space, pods));
      await twins.both(image('v2'));
      await agreeOn(twins, (snapshot) => reasonIn(snapshot, 'ReplicaFailure'), 'FailedCreate');
    });

    it('when the ReplicaSet is refused', async () => {
      const twins = await startingWith({ replicas: 1 });
      await twins.both((space) => refuseCreates(space, replicaSets));
      await twins.both(image('v2'));
      await agreeOn(twins, reasonIn, 'ReplicaSetCreateError');
    });

    it("of someone else's type", async () => {
      const twins = await startingWith({ replicas: 1 });
      const value = { type: 'Audited', status: 'True', reason: 'Checked', message: 'Fine.' };
      await twins.both((space) =>
        space.patch(deployments, 'web', [{ op: 'add', path: '/status/conditions/-', value }], 'status'),
      );
      expect(reasonIn(await through(twins, 'v2'), 'Audited')).toBe('Checked');
    });
  });
});
