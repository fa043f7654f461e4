import { expect } from 'vitest';
import { deployments } from '../../shared/cluster/resources.ts';
import { readRecordHolder, recordIn } from '../../shared/rollout/guard-record.ts';
import { eventually } from './eventually.ts';
import { deploymentOf } from './objects.ts';
import type { Space } from './world.ts';

export const guardedOf = (mode: string, { annotations = undefined, ...spec } = {}) =>
  deploymentOf({ metadata: { labels: { 'windlass.dev/guard': mode }, annotations }, ...spec });

export const recordOf = async (space: Space) =>
  recordIn(await readRecordHolder(space.sandbox.admin, await space.get(deployments)));

export const seenComplete = (space: Space, revision: number) =>
  eventually(async () => expect((await recordOf(space)).good?.revision).toBe(revision));
