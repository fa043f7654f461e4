import { isSameJson } from '../../cluster/canonical-json.ts';
import { isConflict, isNamespaceTerminating, isRefusal, OutOfTime } from '../../cluster/errors.ts';
import { warning } from '../../cluster/events.ts';
import { isBeingDeleted, isObserved } from '../../cluster/objects.ts';
import { claimChildren } from '../../cluster/ownership.ts';
import { controllerRevisions, pods as podResource } from '../../cluster/resources.ts';
import { selects, selectsEverything } from '../../cluster/selectors.ts';
import { nodeOf } from '../../rollout/pods.ts';
import type { Outcome, Pass } from '../controller.ts';
import { afterDeletionsOn, isWorthKeeping, recalledBackoff } from './backoff.ts';
import { type DaemonSet, daemonSets, familyOf, GENERATION_LABEL, HASH_LABEL } from './daemon-set.ts';
import { type SettledHistory, settleHistory } from './history.ts';
import { listFits, withPodsNodes } from './node-list.ts';
import type { Fit } from './placement.ts';
import { condensed, DELETED, foundFinished, notCreated } from './pod-events.ts';
import { podLabels, podManifest } from './pod-manifest.ts';
import { PodWriter } from './pod-writer.ts';
import { recheckTime } from './recheck.ts';
import { excessHistory } from './revisions.ts';
import { rollingStep } from './rolling.ts';
import { type Site, sitesOf } from './sites.ts';
import { statusOf } from './status.ts';
import { hasFailed, upkeepOf } from './upkeep.ts';

const SELECTING_ALL = 'This daemon set is selecting all pods. A non-empty selector is required.';
const SELECTOR_MISSES_PODS =
  `The selector would not match this DaemonSet's own pods, whose labels ${HASH_LABEL} and ${GENERATION_LABEL} ` +
  'are set by the controller. Recreate it with a selector that names neither.';

export async function reconcileDaemonSet(daemonSet: DaemonSet, pass: Pass): Promise<Outcome> {
  const { cluster, hints } = pass;
  const { selector, template } = daemonSet.spec;
  if (isBeingDeleted(daemonSet)) return { kind: 'settled' };
  if (selectsEverything(selector)) {
    pass.record(warning('SelectingAll', SELECTING_ALL, String(daemonSet.metadata.generation)));
    return { kind: 'settled' };
  }

  const [revisions, pods, picked] = await Promise.all([
    claimChildren(cluster, familyOf(daemonSet, controllerRevisions), hints),
    claimChildren(cluster, familyOf(daemonSet, podResource), hints),
    listFits(cluster, template.spec),
  ]);
  const history = await settleHistory(cluster, daemonSet, revisions, pods).catch((error) => {
    if (isRefusal(error) && !isNamespaceTerminating(error)) pass.record(notCreated(error));
    throw error;
  });
  // No later pass would find such pods, so each would create them again.
  if (!selects(selector, podLabels(daemonSet, history.hash))) return { kind: 'fatal', reason: SELECTOR_MISSES_PODS };
  return movePods(history, await withPodsNodes(cluster, template.spec, picked, pods), pass);
}

async function movePods(history: SettledHistory, fits: Map<string, Fit>, pass: Pass): Promise<Outcome> {
  const { daemonSet, hash, old } = history;
  const { cluster, memo } = pass;
  const now = pass.now();
  const refusedNode = typeof memo.refusedNode === 'string' ? memo.refusedNode : undefined;
  const writer = new PodWriter(cluster, history.pods, (node) => podManifest(daemonSet, hash, node), refusedNode);
  const survey = (): Site[] => sitesOf({ daemonSet, hash, fits, pods: writer.pods, now });

  const recalled = recalledBackoff(memo.backoff, daemonSet.metadata.generation ?? 0, now);
  const upkeep = upkeepOf(daemonSet, survey(), recalled, now);
  // While pods cannot be created or deleted, no working pod is given up.
  if (await writer.apply(upkeep, now)) await writer.apply(rollingStep(daemonSet, survey()), now);
  const finished = upkeep.finished.filter((pod) => writer.condemned.has(pod));
  const failedNodes = finished.filter(hasFailed).flatMap((pod) => nodeOf(pod) ?? []);
  const backoff = afterDeletionsOn(recalled, failedNodes, pass.now());
  const events = [...finished.map(foundFinished), ...writer.events];
  for (const note of condensed(events)) pass.record(note);

  const sites = survey();
  const errors = [...writer.errors];
  try {
    const status = statusOf(daemonSet, sites);
    // Deletions wake the next pass at once, so a pass with nothing else to tell leaves the counts to that one.
    const canWait = isObserved(daemonSet) && events.length > 0 && events.every(({ reason }) => reason === DELETED);
    if (!canWait && !isSameJson(status, daemonSet.status))
      await cluster.update(daemonSets, { ...daemonSet, status }, 'status');
    for (const revision of excessHistory(daemonSet, old, writer.pods)) {
      await cluster.delete(controllerRevisions, revision);
    }
  } catch (error) {
    errors.push(error);
  }

  const next = {
    recheckAt: recheckTime(daemonSet, sites, backoff, now),
    memo: {
      backoff: isWorthKeeping(backoff) ? backoff : undefined,
      refusedNode: (writer.errors.length > 0 && writer.refusedNode) || undefined,
    },
  };
  if (errors.length === 0) return { ...next, kind: 'settled' };
  const [error] = errors;
  // After these two the pass is run again from the old memo, which would forget the deletions.
  const wouldForget = failedNodes.length > 0 && (isConflict(error) || error instanceof OutOfTime);
  return wouldForget ? { ...next, kind: 'settled', recheckAt: now } : { ...next, kind: 'failed', error };
}
