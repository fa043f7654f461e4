import type { Pod } from '../../cluster/objects.ts';
import { hasFinished } from '../../rollout/pods.ts';
import { budgetOf, type DaemonSet, isOnDelete } from './daemon-set.ts';
import { type Daemon, isWanted, type PodChanges, type Site, standingOn } from './sites.ts';

/** A node whose only standing pod is outdated. */
type Laggard = Site & Daemon;

const laggardsAmong = (sites: Site[]): Laggard[] =>
  sites.flatMap((site) => {
    const [only, ...others] = standingOn(site);
    return only && !only.current && others.length === 0 ? [{ ...site, ...only }] : [];
  });

/** An unavailable pod serves nobody, so replacing it takes nothing from the budget. */
const within = (room: number, laggards: Laggard[]): Laggard[] => [
  ...laggards.filter(({ available }) => !available),
  ...laggards.filter(({ available }) => available).slice(0, Math.max(0, room)),
];

const podsOf = (laggards: Laggard[]): Pod[] => laggards.map(({ pod }) => pod);

function isDown(site: Site): boolean {
  const standing = standingOn(site);
  return standing.length !== 1 || !standing[0]?.available;
}

function hasSurplus(site: Site): boolean {
  const standing = standingOn(site);
  return new Set(standing.map(({ current }) => current)).size < standing.length;
}

function isSurging(site: Site): boolean {
  const standing = standingOn(site);
  return hasSurplus(site) || (standing.length === 2 && standing.some((each) => each.current && !each.available));
}

function isServed(site: Site): boolean {
  const standing = standingOn(site);
  return !hasSurplus(site) && !!(standing.find(({ current }) => !current) ?? standing[0])?.available;
}

/**
 * The next step of a rolling update, on sites that upkeep has been through. Upkeep also does the other half of each
 * replacement: it refills the emptied node, or with surge removes the outdated pod once its successor is available.
 */
export function rollingStep(daemonSet: DaemonSet, sites: Site[]): PodChanges {
  if (isOnDelete(daemonSet)) return { createOn: [], remove: [] };
  const wanted = sites.filter(isWanted).length;
  const { surge, unavailable } = budgetOf(daemonSet, wanted);
  const laggards = laggardsAmong(sites);
  // 10 nodes at 30% with one down already: 2 more available pods may go.
  if (surge === 0) return { createOn: [], remove: podsOf(within(unavailable - sites.filter(isDown).length, laggards)) };

  // A finished pod that is still here is in backoff, which a successor would get around.
  const replaceable = laggards.filter((laggard) => isWanted(laggard) && !hasFinished(laggard.pod));
  const unwanted = laggards.filter((laggard) => !isWanted(laggard));
  return {
    createOn: within(surge - sites.filter(isSurging).length, replaceable).map(({ node }) => node),
    // Moving from 3 nodes to 3 others, with 4 served so far: 1 of the former nodes may lose its pod.
    remove: podsOf(within(sites.filter(isServed).length - wanted, unwanted)),
  };
}
