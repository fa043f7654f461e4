import { describe, expect, it } from 'vitest';
import { fitOf, traitsOf } from '../../../../shared/controllers/daemonset/placement.ts';
import { daemonTolerations } from '../../../../shared/controllers/daemonset/tolerations.ts';

const LABELS = { zone: 'east', cores: '16', serial: '9007199254740993' };
const fitFor = (spec, taints = []) =>
  fitOf(spec, traitsOf({ metadata: { name: 'a', labels: LABELS }, spec: { taints } }));
const label = (key, operator, ...values) => ({ matchExpressions: [{ key, operator, values }] });
const field = (operator, ...values) => ({ matchFields: [{ key: 'metadata.name', operator, values }] });

describe('required node affinity', () => {
  it.each([
    ['In takes a listed value', [label('zone', 'In', 'west', 'east')], true],
    ['In refuses a missing label', [label('rack', 'In', '')], false],
    ['NotIn takes a missing label', [label('rack', 'NotIn', 'one')], true],
    ['NotIn refuses a listed value', [label('zone', 'NotIn', 'east')], false],
    ['Exists takes any value', [label('zone', 'Exists')], true],
    ["Exists is not fooled by an object's own members", [label('constructor', 'Exists')], false],
    ['DoesNotExist takes a missing label', [label('rack', 'DoesNotExist')], true],
    ['Gt compares numbers, not text', [label('cores', 'Gt', '8')], true],
    ['Gt is strict', [label('cores', 'Gt', '16')], false],
    ['Gt tells neighbours above 2^53 apart', [label('serial', 'Gt', '9007199254740992')], true],
    ['Lt takes a smaller number', [label('cores', 'Lt', '17')], true],
    ['Lt refuses a missing label', [label('rack', 'Lt', '17')], false],
    ['Lt refuses a label that is no number', [label('zone', 'Lt', '17')], false],
    ['a bound beyond 64 bits is malformed', [label('cores', 'Lt', '9223372036854775808')], false],
    ['two bounds are malformed', [label('cores', 'Gt', '1', '2')], false],
    ['NotIn with no value is malformed', [label('zone', 'NotIn')], false],
    ['NotIn with a value that no label can have is malformed', [label('zone', 'NotIn', 'a b')], false],
    ['Exists with a value is malformed', [label('zone', 'Exists', 'east')], false],
    ['an unknown operator is malformed', [label('zone', 'Near')], false],
    ['a field takes the name', [field('In', 'a')], true],
    ['a field refuses the name', [field('NotIn', 'a')], false],
    ['a field takes all other names', [field('NotIn', 'b')], true],
    ['a field with two names is malformed', [field('In', 'a', 'b')], false],
    ['a term needs both its labels and its fields', [{ ...label('zone', 'Exists'), ...field('In', 'b') }], false],
    ['an empty term holds nowhere', [{}], false],
    ['one term is enough', [{}, label('zone', 'Near'), field('In', 'a')], true],
  ])('%s', (_name, nodeSelectorTerms, holds) => {
    const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
    expect(fitFor({ affinity })).toBe(holds ? 'wanted' : 'excluded');
  });
});

describe("a node's fit", () => {
  const busy = (effect) => ({ key: 'busy', value: 'yes', effect });
  const builtIn = (name, effect = 'NoSchedule') => ({ key: `node.kubernetes.io/${name}`, effect });
  const tolerating = (toleration) => ({ tolerations: [toleration] });

  it.each([
    ['another nodeName', { nodeName: 'b' }, [], 'excluded'],
    ['half of nodeSelector', { nodeSelector: { zone: 'east', cores: '8' } }, [], 'excluded'],
    ['NoSchedule', {}, [busy('NoSchedule')], 'tolerated'],
    ['NoSchedule where the node does not match', { nodeName: 'b' }, [busy('NoSchedule')], 'excluded'],
    ['NoSchedule and NoExecute', {}, [busy('NoSchedule'), busy('NoExecute')], 'excluded'],
    ['PreferNoSchedule', {}, [busy('PreferNoSchedule')], 'wanted'],
    ['a toleration of everything', tolerating({ operator: 'Exists' }), [busy('NoExecute')], 'wanted'],
    ['a toleration of the value', tolerating({ key: 'busy', value: 'yes' }), [busy('NoExecute')], 'wanted'],
    ['a toleration of another value', tolerating({ key: 'busy' }), [busy('NoExecute')], 'excluded'],
    ['a toleration of another key', tolerating({ key: 'idle', operator: 'Exists' }), [busy('NoExecute')], 'excluded'],
    ['a toleration of another effect', tolerating(busy('NoExecute')), [busy('NoSchedule')], 'tolerated'],
    ['a time limit', tolerating({ ...busy('NoExecute'), tolerationSeconds: 1 }), [busy('NoExecute')], 'wanted'],
    ['a cordon', {}, [builtIn('unschedulable')], 'wanted'],
    ['a node that is not ready', {}, [builtIn('not-ready', 'NoExecute'), builtIn('not-ready')], 'tolerated'],
    ['no network', {}, [builtIn('network-unavailable')], 'tolerated'],
    ["no network, on the host's", { hostNetwork: true }, [builtIn('network-unavailable')], 'wanted'],
  ])('with %s', (_name, spec, taints, expected) => {
    expect(fitFor(spec, taints)).toBe(expected);
  });
});

it("keeps a template's toleration in its place, without a time limit that a daemon must not have", () => {
  const unreachable = { key: 'node.kubernetes.io/unreachable', operator: 'Exists', effect: 'NoExecute' };
  const tolerations = daemonTolerations({ tolerations: [{ ...unreachable, tolerationSeconds: 5 }, { key: 'team' }] });
  expect(tolerations[0]).toEqual(unreachable);
  expect(tolerations.map(({ key }) => key.replace('node.kubernetes.io/', '')).join(' ')).toBe(
    'unreachable team not-ready disk-pressure memory-pressure pid-pressure unschedulable',
  );
});
