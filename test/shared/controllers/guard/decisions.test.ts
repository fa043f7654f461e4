import { describe, expect, it } from 'vitest';
import { isPausedByUs } from '../../../../shared/controllers/guard/field-ownership.ts';
import { policyOf } from '../../../../shared/controllers/guard/policy.ts';
import { responseTo, templateDigest } from '../../../../shared/controllers/guard/response.ts';
import { withProgress } from '../../../../shared/controllers/guard/tracking.ts';
import { verdictOn } from '../../../../shared/controllers/guard/verdict.ts';
import { findingsOn } from '../../../../shared/rollout/diagnosis.ts';
import { EMPTY_RECORD, recordIn } from '../../../../shared/rollout/guard-record.ts';
import { podRecheckAt } from '../../../../shared/rollout/pods.ts';
import { sortSets } from '../../../../shared/rollout/replica-sets.ts';
import { NOW, progressing, storedSet as set, storedDeployment, storedPod } from '../../../support/stored.ts';

const labelled = (annotations = {}, more = {}) =>
  storedDeployment({ metadata: { labels: { 'windlass.dev/guard': 'undo' }, annotations }, ...more });

describe('the verdict', () => {
  const crashing = (restartCount: number) =>
    storedPod({ restartCount, state: { waiting: { reason: 'CrashLoopBackOff' } } });
  const misconfigured = storedPod({ state: { waiting: { reason: 'CreateContainerConfigError' } } });
  const timedOut = (name: string) => ({
    observedGeneration: 1,
    conditions: [progressing('ProgressDeadlineExceeded', 1, `ReplicaSet "${name}" has timed out`)],
  });
  const reused = set('new', 1, { notes: { 'revision-history': 1 } });
  it.each([
    { name: 'bears two restarts', pods: [crashing(2)], fails: false },
    { name: 'but not three', pods: [crashing(3)], fails: true },
    { name: 'trusts a pod that works', pods: [crashing(3), storedPod({}, { ready: true })], fails: false },
    {
      name: 'but not one between two crashes',
      pods: [crashing(3), storedPod({ restartCount: 3 }, { ready: true })],
      fails: true,
    },
    {
      name: 'bears a configuration error for 119 s',
      pods: [misconfigured],
      misconfiguredSince: NOW - 119_000,
      fails: false,
    },
    { name: 'but not for 120 s', pods: [misconfigured], misconfiguredSince: NOW - 120_000, fails: true },
    { name: "takes this revision's time-out", status: timedOut('web-new'), fails: true },
    { name: "but not another's", status: timedOut('web-old'), fails: false },
    {
      name: 'nor one from before the latest change',
      status: { ...timedOut('web-new'), observedGeneration: 0 },
      fails: false,
    },
    { name: "nor a reused ReplicaSet's at once", status: timedOut('web-new'), current: reused, fails: false },
    {
      name: 'only after a whole deadline',
      status: timedOut('web-new'),
      current: reused,
      seenAt: NOW - 600_000,
      fails: true,
    },
  ])('$name', ({ pods = [], status = {}, current = set('new', 1), seenAt = NOW, misconfiguredSince, fails }) => {
    const deployment = labelled({}, { status });
    const evidence = {
      deployment,
      current,
      pods,
      findings: pods.flatMap((pod) => findingsOn(pod)),
      seenAt,
      misconfiguredSince,
    };
    expect(verdictOn(evidence, policyOf(deployment), NOW) !== undefined).toBe(fails);
  });

  it.each([
    [0, 1000],
    [8000, 4000],
    [86_400_000, 10_000],
  ])('is taken again, %i ms into a rollout, after %i ms', (ageMs, waitMs) =>
    expect(podRecheckAt(NOW - ageMs, NOW)).toBe(NOW + waitMs),
  );
});

describe('the response', () => {
  const good = { revision: 1, set: 'uid-web-old' };
  const undone = [templateDigest(labelled().spec.template)];
  const migrated = { 'windlass.dev/migration': 'orders-2' };
  it.each([
    { name: 'undoes', action: 'undo' },
    { name: 'holds a template that came back', record: { undone }, action: 'hold' },
    {
      name: 'or reports it, if it cannot be held',
      record: { undone },
      sets: [set('old', 0), set('new', 10, { available: 0 })],
      action: 'report',
    },
    { name: 'reports when the good ReplicaSet is gone', sets: [set('new', 5)], action: 'report' },
    {
      name: 'reports when the good template is the one that fails',
      record: { good: { revision: 1, set: 'uid-web-new' } },
      action: 'report',
    },
    {
      name: 'does not hold where new pods carry the load',
      mode: 'hold',
      sets: [set('old', 1), set('new', 10, { available: 7 })],
      action: 'report',
    },
    { name: 'does not hold past a migration', mode: 'hold', annotations: migrated, action: 'report' },
    {
      name: 'goes back to a revision that ran the same migration',
      annotations: migrated,
      record: { good: { ...good, migration: 'orders-2' } },
      action: 'undo',
    },
  ])(
    '$name',
    ({ mode = 'undo', record, annotations, sets = [set('old', 8), set('new', 5, { available: 0 })], action }) => {
      const deployment = labelled(annotations);
      expect(
        responseTo(mode, { ...EMPTY_RECORD, good, ...record }, deployment, sortSets(deployment, sets)).action,
      ).toBe(action);
    },
  );
});

it.each([
  { name: 'a settled Deployment is good, and no news', replicas: 10, age: 3600, good: 1, notices: [] },
  { name: 'one that has just completed is news', replicas: 10, age: 5, good: 1, notices: ['started', 'succeeded'] },
  { name: 'one that completed with no pods is not good', replicas: 0, age: 3600, good: undefined, notices: [] },
])('at first sight, $name', ({ replicas, age, good, notices }) => {
  const counts = { observedGeneration: 1, replicas, updatedReplicas: replicas, availableReplicas: replicas };
  const status = { ...counts, conditions: [progressing('NewReplicaSetAvailable', age)] };
  const deployment = labelled({ 'deployment.kubernetes.io/revision': '1' }, { replicas, status });
  const record = withProgress(
    EMPTY_RECORD,
    deployment,
    sortSets(deployment, [set('new', replicas, { notes: { revision: 1 } })]),
    NOW,
  );
  expect([record.good?.revision, record.unsent.map(({ outcome }) => outcome)]).toEqual([good, notices]);
});

it.each([
  { managers: ['windlass'], ours: true },
  { managers: ['kubectl-rollout'], ours: false },
  { managers: ['windlass', 'argocd-controller'], ours: false },
  { managers: [], ours: false },
])("a pause set by $managers is the guard's: $ours", ({ managers, ours }) => {
  const managedFields = managers.map((manager) => ({ manager, fieldsV1: { 'f:spec': { 'f:paused': {} } } }));
  expect(isPausedByUs(storedDeployment({ paused: true, metadata: { managedFields } }))).toBe(ours);
});

it('takes an unreadable record for an empty one', () => {
  expect(recordIn({ metadata: { annotations: { 'windlass.dev/guard-record': '{"v":1,' } } })).toEqual(EMPTY_RECORD);
});
