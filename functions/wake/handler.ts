import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { messageOf } from '../../shared/cluster/errors.ts';
import { parseMessage } from '../../shared/work/messages.ts';
import { type Handler, instrumented, type Runtime } from '../runtime.ts';

/** Moves timers from the delay queue to the work queue, which as a FIFO queue cannot delay single messages. */
export function wakeHandler(runtime: Runtime): Handler<SQSEvent, SQSBatchResponse> {
  const { log, rows, queues } = runtime;
  return instrumented<SQSEvent, SQSBatchResponse>(runtime).handler(async ({ Records }) => {
    const timers = Records.flatMap(({ messageId, body }) => {
      const message = parseMessage(body);
      if (message?.cause === 'timer') return [{ messageId, message }];
      log.error('Dropped a malformed message.', { messageId });
      return [];
    });
    const rowOf = await rows.read(timers.map(({ message }) => message.key));
    const due = timers.filter(({ message }) => rowOf(message.key)?.arming === message.arming);
    try {
      await queues.sendWork(
        due.map(({ message }) => ({ message, identity: [message.arming, message.at, message.resentAt] })),
      );
      return { batchItemFailures: [] };
    } catch (error) {
      log.error('Could not queue due timers. SQS will deliver them again.', { error: messageOf(error) });
      return { batchItemFailures: due.map(({ messageId }) => ({ itemIdentifier: messageId })) };
    }
  });
}
