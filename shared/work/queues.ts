import { setTimeout as sleep } from 'node:timers/promises';
import { SendMessageBatchCommand, type SendMessageBatchRequestEntry, type SQSClient } from '@aws-sdk/client-sqs';
import { batchesOf, inParallel } from '../cluster/batches.ts';
import { digestOf } from '../cluster/canonical-json.ts';
import { BATCH_SIZE } from './definition.ts';
import { groupIdOf } from './key.ts';
import type { TimerMessage, WorkMessage } from './messages.ts';

export interface Work {
  message: WorkMessage;
  /** With the key, what makes two messages the same. SQS drops the second for five minutes, so never the key alone. */
  identity: unknown;
}

type Entry = Omit<SendMessageBatchRequestEntry, 'Id'>;

const SEND_TRIES = 4;
const PARALLEL_SENDS = 8;
const LONGEST_DELAY_SECONDS = 900;

/** Rounded up, since a timer that fires early only has to be set again. */
export const delaySecondsUntil = (dueAt: number, now: number): number =>
  Math.min(LONGEST_DELAY_SECONDS, Math.max(0, Math.ceil((dueAt - now) / 1000)));

/** A send resolves only once SQS has accepted every message. */
export class Queues {
  constructor(
    private readonly sqs: SQSClient,
    private readonly urls: { workQueueUrl: string; delayQueueUrl: string },
  ) {}

  sendWork(work: Work[]): Promise<void> {
    const entries = work.map(({ message, identity }) => ({
      MessageBody: JSON.stringify(message),
      MessageGroupId: groupIdOf(message.key),
      MessageDeduplicationId: digestOf([message.key, identity]),
    }));
    return this.send(this.urls.workQueueUrl, entries);
  }

  sendTimers(timers: TimerMessage[], now: number): Promise<void> {
    const entries = timers.map((timer) => ({
      MessageBody: JSON.stringify(timer),
      DelaySeconds: delaySecondsUntil(timer.at, now),
    }));
    return this.send(this.urls.delayQueueUrl, entries);
  }

  private send(queueUrl: string, entries: Entry[]): Promise<void> {
    return inParallel(batchesOf(entries, BATCH_SIZE), PARALLEL_SENDS, (batch) => this.sendBatch(queueUrl, batch));
  }

  /** SQS can refuse single entries inside a 200 reply, which the SDK does not retry. */
  private async sendBatch(queueUrl: string, batch: Entry[]): Promise<void> {
    let unsent = batch.map((entry, index) => ({ ...entry, Id: String(index) }));
    for (let attempt = 1; ; attempt++) {
      const { Failed: failed = [] } = await this.sqs.send(
        new SendMessageBatchCommand({ QueueUrl: queueUrl, Entries: unsent }),
      );
      if (failed.length === 0) return;
      if (attempt === SEND_TRIES) throw new Error(`SQS refused ${failed.length} messages: ${failed[0]?.Code}.`);
      unsent = unsent.filter(({ Id }) => failed.some((failure) => failure.Id === Id));
      await sleep(20 * 2 ** attempt);
    }
  }
}
