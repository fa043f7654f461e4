import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../shared/cluster/errors.ts';
import type { Key } from '../../shared/work/key.ts';
import type { Work } from '../../shared/work/queues.ts';
import type { Runtime } from '../runtime.ts';
import { Outbox } from './outbox.ts';

const MERGE_MS = { least: 8, perKey: 12, most: 1000 };
const RETRY_MS = 500;

/**
 * How long to gather changes before sending. One rollout on a quiet cluster waits a few milliseconds. With many
 * keys changing, a message would wait its turn in the queue anyway, so it may as well wait here and merge.
 */
const mergeWindowMs = (keysWaiting: number): number =>
  Math.min(MERGE_MS.most, Math.max(MERGE_MS.least, keysWaiting * MERGE_MS.perKey));

/** Sends the wakes of all of a shift's streams, merging bursts and retrying until SQS has them. */
export class Sender {
  private readonly outbox = new Outbox('change');
  private unsent: Work[] = [];
  private added = 0;
  private delivered = 0;
  private running?: Promise<void>;

  constructor(
    private readonly runtime: Runtime,
    private readonly abandoned: AbortSignal,
  ) {}

  add(key: Key, hint: string | undefined, resource: string, version: string): void {
    this.outbox.add(key, hint, resource, version, this.runtime.now());
    this.added++;
    this.running ??= this.run();
  }

  /** Resolves to whether everything added so far is on the queue. It waits through a merge window, not an outage. */
  async hasDelivered(): Promise<boolean> {
    const awaited = this.added;
    const giveUpAt = Date.now() + 3 * MERGE_MS.most;
    while (this.delivered < awaited && Date.now() < giveUpAt && !this.abandoned.aborted) await sleep(20);
    return this.delivered >= awaited;
  }

  private async run(): Promise<void> {
    while (this.delivered < this.added && !this.abandoned.aborted) {
      await this.gather();
      const taken = this.added;
      const work = [...this.unsent, ...this.outbox.take()];
      try {
        await this.runtime.queues.sendWork(work);
        this.unsent = [];
        this.delivered = taken;
      } catch (error) {
        this.runtime.log.warn('Could not queue work. Trying again.', { error: messageOf(error) });
        this.unsent = work;
        await sleep(RETRY_MS);
      }
    }
    this.running = undefined;
  }

  private async gather(): Promise<void> {
    const since = Date.now();
    const left = (): number => since + mergeWindowMs(this.outbox.size) - Date.now();
    do await sleep(Math.max(1, left()));
    while (left() > 0);
  }
}
