import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, describe, expect, it } from 'vitest';
import { controllerRevisions, nodes, pods } from '../../shared/cluster/resources.ts';
import { daemonSets } from '../../shared/controllers/daemonset/daemon-set.ts';
import { encodeRevision } from '../../shared/controllers/daemonset/revisions.ts';
import { refuseCreates } from '../support/admission.ts';
import {
  addNode,
  addNodes,
  daemonSetOf,
  daemonSetSnapshot,
  HASH,
  historyOf,
  layoutOf,
  nodeName,
  podOn,
  rolledOut,
  rollTo,
} from '../support/daemon-sets.ts';
import { startPair } from '../support/differential.ts';
import { eventually } from '../support/eventually.ts';
import { rolling, tagOf, templateOf } from '../support/objects.ts';

let pair;
beforeAll(async () => {
  pair = await startPair('daemonset', daemonSetSnapshot);
  return pair.stop;
});

const ON_DELETE = { type: 'OnDelete' };
const HOLD = ['example.com/hold'];

const create = (options?) => (space) => space.create(daemonSets, daemonSetOf(space, options));
const image = (tag: string) => (space) => space.setImage(`web:${tag}`, daemonSets);
const change = (spec) => (space) => space.patch(daemonSets, 'web', { spec });
const changeNode = (node: string, patch) => (space) => space.patch(nodes, nodeName(space, node), patch);
const taint = (node: string, effect: string) => changeNode(node, { spec: { taints: [{ key: 'busy', effect }] } });
const changePod = (node: string, patch, subresource?: string) => async (space) =>
  space.patch(pods, (await podOn(space, node)).metadata.name, patch, subresource);
const deletePod = (node: string) => async (space) => space.delete(pods, (await podOn(space, node)).metadata.name);
const kubectl = (command: string) => (space) => space.kubectl(...command.split(' '));
const affinityOf = (...nodeSelectorTerms) => ({
  nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
});

/** The built-in controller leaves its status stale after some changes to nodes, until something else wakes it. */
const nudge = (space) => space.patch(daemonSets, 'web', { metadata: { labels: { nudged: 'yes' } } });

/** Waits for the state that the rules predict, so that agreeing on a passing one proves nothing. */
const agreeOn = (twins, expected) =>
  eventually(async () => {
    const snapshot = await twins.agree();
    expect({
      tags: snapshot.pods.map(tagOf).join(' '),
      occupied: snapshot.occupied,
      history: await historyOf(twins.ours),
      ...snapshot.daemonSets[0]?.status,
    }).toMatchObject(expected);
    return snapshot;
  });

async function startingWith(options = {}, names = 'abc') {
  const twins = await pair.twins();
  await twins.both(async (space) => {
    await addNodes(space, names);
    await create(options)(space);
    await eventually(async () => expect((await rolledOut(space)).status.numberAvailable).toBe(names.length));
  });
  // The older of two pods decides the status. Ages have one-second resolution, and random names break a tie.
  if (options.updateStrategy?.rollingUpdate?.maxSurge) await sleep(1000);
  return twins;
}

const through = (twins, ...tags: string[]) =>
  twins.both(async (space) => {
    for (const tag of tags) await rollTo(space, tag);
  });

const sameEvents = (twins, ...reasons: string[]) =>
  eventually(async () => {
    const [ours, theirs] = await twins.both(async (space) => {
      const lines = (await space.events()).map((line) =>
        line.replace(/web-\w{5}/g, 'web-*').replace('(combined from similar events): ', ''),
      );
      return [...new Set(lines)].sort();
    });
    expect(ours).toEqual(theirs);
    expect([...new Set(ours.map((line) => line.split(':')[0]))]).toEqual(reasons);
  });

describe.concurrent('Windlass and kube-controller-manager agree', () => {
  describe('on nodes', () => {
    it('that selectors, affinity and taints admit, and on the pods made for them', async () => {
      const twins = await pair.twins();
      await twins.both(async (space) => {
        const large = { cores: '16' };
        const tainted = (key, effect, value?) => ({ labels: large, taints: [{ key, effect, value }] });
        const pool = {
          a: { labels: large },
          b: { labels: { cores: '8' } },
          c: { labels: { cores: 'many' } },
          d: { labels: { ...large, spot: 'yes' } },
          e: {},
          f: tainted('team', 'NoSchedule', 'data'),
          g: tainted('team', 'NoSchedule', 'web'),
          h: tainted('busy', 'NoExecute'),
          i: tainted('busy', 'PreferNoSchedule'),
          j: tainted('node.kubernetes.io/network-unavailable', 'NoSchedule'),
          k: tainted('node.kubernetes.io/unreachable', 'NoExecute'),
        };
        await Promise.all(Object.entries(pool).map(([node, traits]) => addNode(space, node, traits)));
        const affinity = affinityOf(
          {},
          { matchFields: [{ key: 'metadata.name', operator: 'In', values: [nodeName(space, 'e')] }] },
          {
            matchExpressions: [
              { key: 'cores', operator: 'Gt', values: ['8'] },
              { key: 'spot', operator: 'NotIn', values: ['yes'] },
            ],
          },
        );
        affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution = [
          { weight: 1, preference: { matchExpressions: [{ key: 'spot', operator: 'Exists' }] } },
        ];
        const tolerations = [
          { key: 'node.kubernetes.io/unreachable', operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 5 },
          { key: 'team', value: 'data' },
        ];
        const daemonSet = daemonSetOf(space, { pod: { affinity, tolerations, hostNetwork: true } });
        Object.assign(daemonSet.spec.template.metadata, { annotations: { note: '<a&b>' }, finalizers: HOLD });
        await space.create(daemonSets, daemonSet);
      });
      await agreeOn(twins, { occupied: 'aefijk', numberAvailable: 6 });
      await sameEvents(twins, 'SuccessfulCreate');
    });

    it('when the template names one', async () => {
      const twins = await pair.twins();
      await twins.both(async (space) => {
        await addNodes(space, 'ab');
        await create({ pod: { nodeName: nodeName(space, 'b') } })(space);
      });
      await agreeOn(twins, { occupied: 'b', numberAvailable: 1 });
    });

    it('that join, are relabelled or are tainted', async () => {
      const twins = await startingWith();
      await twins.both((space) => addNode(space, 'd'));
      await twins.both(changeNode('a', { metadata: { labels: { pool: null } } }));
      await twins.both(taint('b', 'NoExecute'));
      await agreeOn(twins, { occupied: 'cd', desiredNumberScheduled: 2 });
      await twins.both(taint('c', 'NoSchedule'));
      await eventually(async () => expect((await twins.ours.get(daemonSets)).status.numberMisscheduled).toBe(1));
      await twins.both(nudge);
      await agreeOn(twins, { occupied: 'cd', desiredNumberScheduled: 1 });
      await twins.both(image('v2'));
      await agreeOn(twins, { occupied: 'd', tags: 'v2', numberMisscheduled: 0 });
    });

    it.each([
      { name: 'a bound pod is left to the pod garbage collector', tag: 'v1', occupied: 'ab' },
      { name: 'an unbound pod is deleted', tag: 'unschedulable', occupied: 'b' },
    ])('that are deleted: $name', async ({ tag, occupied }) => {
      const twins = await pair.twins();
      await twins.both((space) => addNodes(space, 'ab').then(() => create({ image: `web:${tag}` })(space)));
      await agreeOn(twins, { occupied: 'ab', currentNumberScheduled: 2 });
      await twins.both((space) => space.delete(nodes, nodeName(space, 'a')));
      await eventually(async () => expect((await twins.ours.get(daemonSets)).status.desiredNumberScheduled).toBe(1));
      await twins.both(nudge);
      await agreeOn(twins, { occupied, desiredNumberScheduled: 1, numberMisscheduled: 0 });
      await twins.both(image('v2'));
      await agreeOn(twins, { tags: 'v2', numberAvailable: 1 });
    });
  });

  describe('on pods', () => {
    it('that fail, succeed or are deleted', async () => {
      const twins = await startingWith();
      const before = await twins.ours.podIds();
      await twins.both(changePod('a', { status: { phase: 'Failed' } }, 'status'));
      await twins.both(changePod('b', { status: { phase: 'Succeeded' } }, 'status'));
      await twins.both(deletePod('c'));
      await agreeOn(twins, { tags: 'v1 v1 v1', numberAvailable: 3 });
      expect((await twins.ours.podIds()).filter((uid) => before.includes(uid))).toEqual([]);
      await sameEvents(twins, 'FailedDaemonPod', 'SucceededDaemonPod', 'SuccessfulCreate', 'SuccessfulDelete');
    });

    it.each([
      { name: 'holds its replacement back', updateStrategy: rolling(0, 1), tags: 'v1' },
      { name: 'is replaced at once with surge', updateStrategy: rolling(1, 0), tags: 'v1 v1' },
    ])('of which a terminating one $name', async ({ updateStrategy, tags }) => {
      const twins = await startingWith({ updateStrategy }, 'a');
      await twins.both(changePod('a', { metadata: { finalizers: HOLD } }));
      await twins.both(deletePod('a'));
      await agreeOn(twins, { tags, numberAvailable: 1 });
    });

    it('that leave the selector, and come back as one too many', async () => {
      const twins = await startingWith({}, 'a');
      await twins.both(changePod('a', { metadata: { labels: { app: 'debug' } } }));
      const snapshot = await agreeOn(twins, { tags: 'v1 v1', numberAvailable: 1 });
      expect(snapshot.pods.filter(({ owners }) => !owners)).toHaveLength(1);
      await twins.both(async (space) => {
        const [{ metadata }] = await space.list(pods, 'app=debug');
        await space.patch(pods, metadata.name, { metadata: { labels: { app: 'web' } } });
      });
      await agreeOn(twins, { tags: 'v1', numberAvailable: 1 });
    });

    it('that were made by hand, and have no label for a watch to go by', async () => {
      const twins = await pair.twins();
      await twins.both(async (space) => {
        await addNodes(space, 'ab');
        const { metadata, spec } = templateOf('web', 'web:v0', { nodeName: nodeName(space, 'a') });
        await space.create(pods, { metadata: { ...metadata, name: 'by-hand' }, spec });
        await create({ updateStrategy: ON_DELETE })(space);
      });
      await agreeOn(twins, { numberAvailable: 2, updatedNumberScheduled: 1 });
      await twins.both(deletePod('a'));
      await agreeOn(twins, { tags: 'v1 v1', numberAvailable: 2 });
    });

    it('that are refused', async () => {
      const twins = await startingWith({ updateStrategy: rolling(0, 2) }, 'ab');
      await twins.both((space) => refuseCreates(space, pods));
      await twins.both((space) => addNode(space, 'c'));
      await agreeOn(twins, { desiredNumberScheduled: 3, numberUnavailable: 1 });
      // The budget has room for one more, but a pod that is given up now could not be replaced.
      await twins.both(image('v2'));
      await agreeOn(twins, { tags: 'v1 v1', history: '1:v1 2:v2' });
      await sameEvents(twins, 'FailedCreate', 'SuccessfulCreate');
    });

    it('that are ready but not yet available', async () => {
      const twins = await startingWith({ minReadySeconds: 1 }, 'ab');
      await twins.both(change({ minReadySeconds: 3600 }));
      await agreeOn(twins, { numberReady: 2, numberUnavailable: 2 });
    });
  });

  describe('on updating', () => {
    it('through two bad templates, and then a good one', async () => {
      const twins = await startingWith();
      await twins.both(image('broken'));
      await agreeOn(twins, { tags: 'broken v1 v1', numberAvailable: 2 });
      await twins.both(image('unready'));
      await agreeOn(twins, { tags: 'unready v1 v1', numberAvailable: 2 });
      await through(twins, 'v2');
      await agreeOn(twins, { tags: 'v2 v2 v2', history: '1:v1 2:broken 3:unready 4:v2' });
    });

    it.each([
      { name: 'maxUnavailable', updateStrategy: rolling(0, '40%'), tags: 'broken broken v1' },
      { name: 'maxSurge', updateStrategy: rolling('40%', 0), tags: 'broken broken v1 v1 v1' },
    ])('with a percentage for $name, which rounds up', async ({ updateStrategy, tags }) => {
      const twins = await startingWith({ updateStrategy });
      await twins.both(image('broken'));
      await agreeOn(twins, { tags });
      await through(twins, 'v2');
      await agreeOn(twins, { tags: 'v2 v2 v2' });
    });

    it.each([
      { name: 'without surge', updateStrategy: rolling(0, 1), tags: 'broken broken v1' },
      { name: 'with surge', updateStrategy: rolling(1, 0), tags: 'broken broken broken v1' },
    ])('when outdated pods are unready: they go whatever the budget, $name', async ({ updateStrategy, tags }) => {
      const twins = await startingWith({ updateStrategy });
      const unready = { status: { conditions: [{ type: 'Ready', status: 'False' }] } };
      for (const node of 'bc') await twins.both(changePod(node, unready, 'status'));
      await agreeOn(twins, { numberReady: 1 });
      await twins.both(image('broken'));
      await agreeOn(twins, { tags });
      expect(await layoutOf(twins.ours)).toContain('a:v1 b:broken c:broken');
    });

    it('with surge, on a node that is no longer wanted', async () => {
      const twins = await startingWith({ updateStrategy: rolling(1, 0) }, 'a');
      await twins.both(taint('a', 'NoSchedule'));
      await twins.both((space) => addNode(space, 'b', { labels: { pool: 'none' } }));
      await twins.both(async (space) => {
        const template = templateOf('web', 'web:broken', { nodeSelector: null });
        const values = [space.name, 'none'];
        const inPool = { matchExpressions: [{ key: 'pool', operator: 'In', values }] };
        await change({ template: { ...template, spec: { ...template.spec, affinity: affinityOf(inPool) } } })(space);
      });
      await agreeOn(twins, { tags: 'broken v1', numberMisscheduled: 1 });
      await twins.both(image('v2'));
      await agreeOn(twins, { tags: 'v2', occupied: 'b' });
    });

    it('when no node is wanted, and a percentage comes to 0', async () => {
      const twins = await startingWith({ updateStrategy: rolling(0, '50%') }, 'a');
      await twins.both(taint('a', 'NoSchedule'));
      await twins.both(nudge);
      await agreeOn(twins, { desiredNumberScheduled: 0 });
      await twins.both(image('v2'));
      await agreeOn(twins, { tags: 'v1', observedGeneration: 2 });
    });

    it('under OnDelete', async () => {
      const twins = await startingWith({ updateStrategy: ON_DELETE });
      await twins.both(image('v2'));
      await agreeOn(twins, { tags: 'v1 v1 v1', history: '1:v1 2:v2' });
      await twins.both(deletePod('b'));
      await agreeOn(twins, { tags: 'v1 v1 v2', updatedNumberScheduled: 1 });
    });

    it('not at all while the DaemonSet is being deleted', async () => {
      const twins = await startingWith({ metadata: { finalizers: HOLD } }, 'ab');
      await twins.both((space) => space.delete(daemonSets));
      await twins.both(image('v2'));
      await twins.both(deletePod('a'));
      await agreeOn(twins, { occupied: 'b', history: '1:v1', observedGeneration: 1, numberAvailable: 2 });
    });
  });

  describe('on history', () => {
    it('under kubectl rollout', async () => {
      const annotations = { 'kubernetes.io/change-cause': 'first' };
      const twins = await startingWith({ metadata: { annotations } }, 'ab');
      await twins.both(kubectl('annotate --overwrite ds/web kubernetes.io/change-cause=second'));
      await through(twins, 'v2');
      await twins.both(kubectl('rollout undo ds/web'));
      await agreeOn(twins, { tags: 'v1 v1', history: '2:v2 3:v1' });
      const [ours, theirs] = await twins.both(kubectl('rollout history ds/web'));
      expect(ours).toMatch(/2 +second\n3 +first/);
      expect(ours).toBe(theirs);

      const before = await twins.ours.podIds();
      await twins.both(kubectl('rollout restart ds/web'));
      expect(await kubectl('rollout status ds/web')(twins.ours)).toContain('successfully rolled out');
      expect((await twins.ours.podIds()).filter((uid) => before.includes(uid))).toEqual([]);
      await agreeOn(twins, { history: '2:v2 3:v1 4:v1', numberAvailable: 2 });
    });

    it('that is cut to its limit, but for what pods use', async () => {
      const twins = await startingWith({ updateStrategy: ON_DELETE, revisionHistoryLimit: 2 }, 'a');
      for (const tag of ['v2', 'v3', 'v4']) {
        await twins.both(image(tag));
        await twins.both((space) => eventually(async () => expect(await historyOf(space)).toContain(tag)));
      }
      await agreeOn(twins, { history: '1:v1 3:v3 4:v4' });
      await twins.both(change({ revisionHistoryLimit: 0 }));
      await agreeOn(twins, { history: '1:v1 4:v4' });
      await twins.both(deletePod('a'));
      await agreeOn(twins, { history: '4:v4' });
    });

    it('with a duplicate that has no owner and no hash', async () => {
      const twins = await startingWith({}, 'ab');
      const before = await twins.ours.podIds();
      await twins.both(async (space) => {
        const [{ data }] = await space.list(controllerRevisions);
        const metadata = { name: 'twin', labels: { app: 'web' } };
        await space.create(controllerRevisions, encodeRevision({ metadata, data, revision: 7 }));
      });
      await agreeOn(twins, { history: '7:v1', updatedNumberScheduled: 2 });
      expect(await twins.ours.list(pods, `${HASH}=twin`)).toHaveLength(2);
      expect(await twins.ours.podIds()).toEqual(before);
    });

    it('that is lost, or orphaned and adopted', async () => {
      const twins = await startingWith({}, 'ab');
      const before = await twins.ours.podIds();
      await twins.both(async (space) => {
        await space.delete(controllerRevisions, (await space.list(controllerRevisions))[0].metadata.name);
      });
      await agreeOn(twins, { history: '1:v1' });
      await twins.both(async (space) => {
        await space.delete(daemonSets, 'web', { propagationPolicy: 'Orphan' });
        await eventually(() => create()(space));
      });
      await agreeOn(twins, { history: '1:v1', updatedNumberScheduled: 2 });
      expect(await twins.ours.podIds()).toEqual(before);
    });
  });
});
