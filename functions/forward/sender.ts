import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../shared/cluster/errors.ts';
import { type Key, keyText } from '../../shared/work/key.ts';
import type { Work } from '../../shared/work/queues.ts';
import type { Runtime } from '../runtime.ts';
import { Bursts, LONGEST_WAIT_MS } from './bursts.ts';
import { Outbox } from './outbox.ts';

const RETRY_MS = 500;
const SEND_WITHIN_MS = 1500;

/** Sends the wakes of all of a shift's streams, merging bursts and retrying until SQS has them. */
export class Sender {
  private readonly outbox = new Outbox('change');
  private readonly bursts = new Bursts();
  private added = 0;
  /** For each key in the outbox, the number of its first wake. The lowest comes first. */
  private readonly firstWakes = new Map<string, number>();
  /** Every wake up to this number is on the queue. */
  private delivered = 0;
  private running?: Promise<void>;

  constructor(
    private readonly runtime: Runtime,
    private readonly abandoned: AbortSignal,
  ) {}

  add(key: Key, hint: string | undefined, resource: string, version: string): void {
    const text = keyText(key);
    this.outbox.add(key, hint, resource, version, this.runtime.now());
    this.bursts.note(text, performance.now());
    this.added++;
    if (!this.firstWakes.has(text)) this.firstWakes.set(text, this.added);
    this.running ??= this.run();
  }

  /** Resolves to whether everything added so far is on the queue. It waits through merging, not an outage. */
  async hasDelivered(): Promise<boolean> {
    const awaited = this.added;
    const giveUpAt = Date.now() + LONGEST_WAIT_MS + SEND_WITHIN_MS;
    while (this.delivered < awaited && Date.now() < giveUpAt && !this.abandoned.aborted) await sleep(20);
    return this.delivered >= awaited;
  }

  private async run(): Promise<void> {
    let unsent: Work[] = [];
    do {
      // Keys that fall due close together share a request.
      await sleep(unsent.length > 0 ? RETRY_MS : this.bursts.quietMs / 2);
      // During an outage the outbox goes on merging, so that no backlog of messages grows.
      if (unsent.length === 0) unsent = this.takeDue();
      const taken = this.takenUpTo;
      try {
        await this.runtime.queues.sendWork(unsent);
        unsent = [];
        this.delivered = taken;
      } catch (error) {
        this.runtime.log.warn('Could not queue work. Trying again.', { error: messageOf(error) });
      }
    } while (this.delivered < this.added && !this.abandoned.aborted);
    this.running = undefined;
  }

  private takeDue(): Work[] {
    const keys = this.bursts.takeDue(performance.now());
    for (const key of keys) this.firstWakes.delete(key);
    return this.outbox.take(keys);
  }

  /** No wake up to this number is still in the outbox. */
  private get takenUpTo(): number {
    const [oldest = this.added + 1] = this.firstWakes.values();
    return oldest - 1;
  }
}
