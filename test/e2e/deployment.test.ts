import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { beforeAll, describe, expect, it } from 'vitest';
import { deployments, pods, replicaSets } from '../../shared/cluster/resources.ts';
import { consistently, eventually } from '../support/eventually.ts';
import { deploymentOf, templateOf } from '../support/objects.ts';
import { startWorld } from '../support/world.ts';

let world;
beforeAll(async () => {
  world = await startWorld({ controllers: ['deployment'] });
  return world.stop;
});

async function settled(spec = {}) {
  const space = await world.space();
  await space.create(deployments, deploymentOf(spec));
  await space.completes(spec.name);
  return space;
}

const hasSizes = (space, sizes) => eventually(async () => expect(await space.sizes()).toEqual(sizes));

describe.concurrent('where kube-controller-manager stalls, Windlass rolls out', () => {
  it('a name that is cut at a dot', async () => {
    const name = `${'a'.repeat(241)}.${'b'.repeat(11)}`;
    const space = await settled({
      name,
      replicas: 1,
      selector: { matchLabels: { app: 'web' } },
      template: templateOf('web', 'web:v1'),
    });
    expect((await space.list(replicaSets))[0].metadata.name).toMatch(/^a{241}-\w{10}$/);
    await eventually(async () => expect(await space.events('ScalingReplicaSet')).toHaveLength(1));
  });

  it('past a stale desired-replicas annotation', async () => {
    const space = await settled();
    const [{ metadata }] = await space.list(replicaSets);
    await space.patch(replicaSets, metadata.name, {
      metadata: { annotations: { 'deployment.kubernetes.io/desired-replicas': '9' } },
    });
    await space.setImage('web:v2');
    await hasSizes(space, { v1: 0, v2: 3 });
  });

  it('a switch to Recreate with a new count, in mid-rollout', async () => {
    const space = await settled();
    await space.setImage('web:broken');
    await hasSizes(space, { v1: 3, broken: 1 });
    await space.patch(deployments, 'web', {
      spec: { replicas: 2, strategy: { type: 'Recreate', rollingUpdate: null }, template: templateOf('web', 'web:v2') },
    });
    await hasSizes(space, { v1: 0, broken: 0, v2: 2 });
  });

  it('a Recreate whose last old pod fails instead of going', async () => {
    const space = await settled({ replicas: 1, strategy: { type: 'Recreate' } });
    const [{ metadata }] = await space.list(pods);
    await space.patch(pods, metadata.name, { metadata: { finalizers: ['example.com/hold'] } });
    await space.setImage('web:v2');
    await hasSizes(space, { v1: 0 });
    await consistently(async () => expect(await space.sizes()).toEqual({ v1: 0 }), 1500);
    await space.patch(pods, metadata.name, { status: { phase: 'Failed' } }, 'status');
    await hasSizes(space, { v1: 0, v2: 1 });
  });

  it('with one ReplicaSet, though a webhook alters its template', async ({ onTestFinished }) => {
    const [cert, key] = ['crt', 'key'].map((type) => readFileSync(join(world.sandbox.folder, `apiserver.${type}`)));
    const patch = btoa(JSON.stringify([{ op: 'add', path: '/spec/template/spec/hostname', value: 'altered' }]));
    const webhook = createServer({ cert, key }, async (incoming, reply) => {
      const { apiVersion, kind, request } = await json(incoming);
      reply.setHeader('Content-Type', 'application/json');
      reply.end(
        JSON.stringify({
          apiVersion,
          kind,
          response: { uid: request.uid, allowed: true, patchType: 'JSONPatch', patch },
        }),
      );
    });
    await once(webhook.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void webhook.close().closeAllConnections());
    const space = await world.space();
    await space.apply({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'MutatingWebhookConfiguration',
      metadata: { name: space.name },
      webhooks: [
        {
          name: 'alter.example.com',
          admissionReviewVersions: ['v1'],
          sideEffects: 'None',
          namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': space.name } },
          rules: [{ apiGroups: ['apps'], apiVersions: ['v1'], operations: ['CREATE'], resources: ['replicasets'] }],
          clientConfig: { url: `https://127.0.0.1:${webhook.address().port}`, caBundle: cert.toString('base64') },
        },
      ],
    });
    const { metadata, spec } = deploymentOf();
    await eventually(async () => {
      const trial = await space.request(
        'POST',
        replicaSets,
        undefined,
        { metadata, spec },
        { query: { dryRun: 'All' } },
      );
      expect(trial.spec.template.spec.hostname).toBe('altered');
    });
    await space.create(deployments, deploymentOf());
    expect((await space.completes()).status.collisionCount).toBeUndefined();
    expect(await space.list(replicaSets)).toMatchObject([{ spec: { template: { spec: { hostname: 'altered' } } } }]);
  });
});
