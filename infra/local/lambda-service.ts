import { randomUUID } from 'node:crypto';
import { DeleteMessageBatchCommand, type Message, ReceiveMessageCommand, type SQSClient } from '@aws-sdk/client-sqs';
import type { Context, SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import type { Handler } from '../../functions/runtime.ts';
import { pause } from '../../shared/cluster/pause.ts';
import { BATCH_SIZE } from '../../shared/work/definition.ts';
import { EMULATED_REGION } from './emulators.ts';

/** The parts of Lambda that Windlass relies on: an invocation's context, SQS event sources and schedules. */

export type Invoke<Event, Result = void> = (event: Event) => Promise<Result>;

export function asFunction<E, R>(name: string, timeoutSeconds: number, handler: Handler<E, R>): Invoke<E, R> {
  return (event) => {
    const endsAt = Date.now() + timeoutSeconds * 1000;
    const context: Partial<Context> = {
      functionName: name,
      awsRequestId: randomUUID(),
      getRemainingTimeInMillis: () => endsAt - Date.now(),
    };
    return handler(event, context as Context);
  };
}

const recordOf = (message: Message, queueUrl: string): SQSRecord => ({
  messageId: message.MessageId ?? '',
  receiptHandle: message.ReceiptHandle ?? '',
  body: message.Body ?? '',
  attributes: message.Attributes as unknown as SQSRecord['attributes'],
  messageAttributes: {},
  md5OfBody: message.MD5OfBody ?? '',
  eventSource: 'aws:sqs',
  eventSourceARN: `arn:aws:sqs:${EMULATED_REGION}:000000000000:${queueUrl.split('/').at(-1)}`,
  awsRegion: EMULATED_REGION,
});

export interface EventSource {
  sqs: SQSClient;
  queueUrl: string;
  concurrency: number;
  invoke: Invoke<SQSEvent, SQSBatchResponse>;
  stopped: AbortSignal;
}

const POLL_SECONDS = 2;

/** One poll at a time feeds all invocations, because fauxqs wakes every waiting poll for each message. */
export async function runEventSource({ sqs, queueUrl, concurrency, invoke, stopped }: EventSource): Promise<void> {
  const deliver = async (Records: SQSRecord[]): Promise<void> => {
    const { batchItemFailures } = await invoke({ Records });
    const Entries = Records.filter(
      ({ messageId }) => !batchItemFailures.some((f) => f.itemIdentifier === messageId),
    ).map(({ receiptHandle }, index) => ({ Id: String(index), ReceiptHandle: receiptHandle }));
    if (Entries.length > 0) await sqs.send(new DeleteMessageBatchCommand({ QueueUrl: queueUrl, Entries }));
  };
  const running = new Set<Promise<void>>();
  while (!stopped.aborted) {
    const receive = new ReceiveMessageCommand({
      QueueUrl: queueUrl,
      MaxNumberOfMessages: BATCH_SIZE,
      WaitTimeSeconds: POLL_SECONDS,
      MessageSystemAttributeNames: ['All'],
    });
    const reply = await sqs.send(receive, { abortSignal: stopped }).catch(() => pause(100, stopped));
    if (!reply?.Messages?.length) continue;
    // The handler has logged its failure, and the messages come back after their visibility time-out.
    const invocation: Promise<void> = deliver(reply.Messages.map((message) => recordOf(message, queueUrl)))
      .catch(() => undefined)
      .finally(() => running.delete(invocation));
    running.add(invocation);
    if (running.size >= concurrency) await Promise.race(running);
  }
  await Promise.all(running);
}

/** Invokes now and then at this rate, whether or not the last invocation has ended. Failed ones are not retried. */
export async function runSchedule(everyMs: number, invoke: Invoke<object>, stopped: AbortSignal): Promise<void> {
  const running = new Set<Promise<void>>();
  while (!stopped.aborted) {
    const invocation: Promise<void> = invoke({})
      .catch(() => undefined)
      .finally(() => running.delete(invocation));
    running.add(invocation);
    await pause(everyMs, stopped);
  }
  await Promise.all(running);
}
