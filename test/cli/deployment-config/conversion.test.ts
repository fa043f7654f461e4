import { expect, it } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { convertAll } from '../../../cli/deployment-config/conversion.ts';
import { windlass } from '../../support/command.ts';
import { configOf, hookOf, imageTrigger, recreateWith, rollingWith } from '../../support/deployment-configs.ts';
import { imageOf } from '../../support/objects.ts';

const convert = async (spec, ...others) => (await convertAll([configOf(spec), ...others]))[0];

it("makes OpenShift's defaults explicit, and drops what the old cluster stored", async () => {
  const annotations = { note: 'kept', 'kubectl.kubernetes.io/last-applied-configuration': '{}' };
  const { manifest, losses } = await convert({
    metadata: { uid: 'old', annotations },
    strategy: rollingWith({ maxSurge: 2 }),
    triggers: null,
  });
  const labels = { app: 'web', deploymentconfig: 'web' };
  expect(manifest).toEqual({
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'web', annotations: { note: 'kept' } },
    spec: {
      replicas: 1,
      selector: { matchLabels: labels },
      strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: 2, maxUnavailable: 0 } },
      progressDeadlineSeconds: 600,
      revisionHistoryLimit: 10,
      template: { metadata: { labels }, spec: { containers: [{ name: 'app', image: 'web:v1' }] } },
    },
  });
  expect(losses).toEqual([expect.stringContaining('windlass.dev/guard=undo')]);
});

it.each([
  ['The mid hook "migrate"', { strategy: recreateWith({ mid: hookOf() }) }],
  ['hook that tags web:prod', { strategy: rollingWith({ post: { tagImages: [{ to: { name: 'web:prod' } }] } }) }],
  ['image trigger on web:latest', { triggers: [imageTrigger()] }],
  ['Container app has no image', { image: ' ' }],
  ['no ConfigChange trigger', { triggers: [] }],
  ['Test mode', { test: true }],
  ['custom deployer', { strategy: { type: 'Custom' } }],
  ['replicas was absent', { replicas: undefined }],
  ['updatePeriodSeconds', { strategy: rollingWith({ updatePeriodSeconds: 30 }) }],
  ['activeDeadlineSeconds', { strategy: { activeDeadlineSeconds: 900 } }],
  ["strategy's labels", { strategy: { labels: { a: 'b' } } }],
  ['spec.volumes is not a field', { volumes: [] }],
])('lists the loss: %s', async (loss, spec) => expect((await convert(spec)).losses.join('\n')).toContain(loss));

it.each([
  { name: 'a placeholder', image: 'placeholder', params: {}, expected: 'web:v9' },
  { name: 'a blank under a manual trigger', image: ' ', params: { automatic: false }, expected: 'web:v9' },
  { name: 'an image under a manual trigger', image: 'own', params: { automatic: false }, expected: 'own' },
  {
    name: 'the image that was running',
    image: 'web@sha256:1',
    params: { lastTriggeredImage: 'web@sha256:1' },
    expected: 'web@sha256:1',
  },
])('makes $expected of $name, given the stream', async ({ image, params, expected }) => {
  const tags = [{ name: 'latest', from: { kind: 'DockerImage', name: 'web:v9' } }, { name: 'bare' }];
  const stream = { apiVersion: 'v1', kind: 'ImageStream', metadata: { name: 'web' }, spec: { tags } };
  expect(imageOf((await convert({ image, triggers: [imageTrigger('web:latest', params)] }, stream)).manifest)).toBe(
    expected,
  );
});

it.each([
  ['oc process --local', { apiVersion: 'template.openshift.io/v1', kind: 'Template', metadata: {} }],
  ['Change its apiVersion', { apiVersion: 'v1', kind: 'Template', metadata: {} }],
  ['no metadata.name', { ...configOf(), metadata: {} }],
  ['deploymentconfig/web: spec.template', configOf({ template: null })],
  ['deploymentconfig/web: spec.replicas', configOf({ replicas: 'two' })],
])('stops with "%s"', (message, manifest) => expect(convertAll([manifest])).rejects.toThrow(message));

it('prints manifests on stdout and losses on stderr, with other objects as they were', async () => {
  const data = { yes: 'yes', octal: '0o17', exponent: '1e3', date: '2026-01-01', time: '12:30', script: 'a\n  b\n' };
  const map = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'web' }, data };
  const scaler = {
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    metadata: { name: 'web' },
    spec: { scaleTargetRef: { kind: 'DeploymentConfig' } },
  };
  const items = [map, { ...configOf(), apiVersion: 'v1' }, scaler];
  const input = stringify({ kind: 'List', items }, { defaultStringType: 'QUOTE_DOUBLE' });
  const { code, stdout, stderr } = await windlass(['convert', '-f', '-'], { input });
  for (const version of ['1.1', '1.2']) {
    const printed = parseAllDocuments(stdout, { version }).map((document) => document.toJS());
    expect(printed).toEqual([map, expect.objectContaining({ kind: 'Deployment' }), scaler]);
  }
  expect([code, stderr]).toEqual([
    0,
    expect.stringMatching(/^deploymentconfig\/web:\n.*\nhorizontalpodautoscaler\/web:\n {2}- spec.scaleTargetRef/),
  ]);
});
