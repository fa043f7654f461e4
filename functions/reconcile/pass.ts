import { Cluster } from '../../shared/cluster/cluster.ts';
import { isConflict, isNamespaceTerminating, messageOf, OutOfTime } from '../../shared/cluster/errors.ts';
import type { EventNote } from '../../shared/cluster/events.ts';
import type { Stored } from '../../shared/cluster/objects.ts';
import { isWrite, type Transport, withDeadline } from '../../shared/cluster/transport.ts';
import type { Controller, Memo, Outcome } from '../../shared/controllers/controller.ts';
import type { Notice } from '../../shared/rollout/notice.ts';
import type { Key } from '../../shared/work/key.ts';
import type { KeyState } from '../../shared/work/key-rows.ts';
import { CONFLICT_RECOMPUTES } from '../../shared/work/retry-policy.ts';
import { fingerprintOf } from '../../shared/work/runaway.ts';
import type { ReconcileRuntime } from '../runtime.ts';
import { deferToBuiltIn } from './built-in-rival.ts';
import type { EventSender } from './event-sender.ts';

export interface PassInput {
  key: Key;
  controller: Controller;
  state: KeyState;
  hints: string[];
  sawChange: boolean;
  events: EventSender;
  /** When the function times out, by this machine's clock. */
  endsAt: number;
}

export interface PassResult {
  /** `unfinished` ran out of time, through no fault of its own. */
  outcome: Outcome | { kind: 'gone' | 'unfinished'; recheckAt?: undefined; memo?: undefined };
  /** Absent if the object is gone or could not be read. */
  workload?: Stored;
  /** The fingerprints of the writes that it made. */
  writes: string[];
}

/** Reads the object and runs its controller, again from fresh reads after a conflict. It never rejects. */
export async function runPass(runtime: ReconcileRuntime, input: PassInput): Promise<PassResult> {
  const { key, controller, state, hints, sawChange, events } = input;
  const writes: string[] = [];
  const cluster = new Cluster(passTransport(runtime, input.endsAt, writes));
  const announce = (notice: Notice): Promise<boolean> =>
    runtime.publish(notice).then(
      () => true,
      (error) => {
        runtime.log.warn('Could not publish a notice. It will be sent again.', { error: messageOf(error) });
        return false;
      },
    );

  let workload: Stored | undefined;
  const record = (note: EventNote): void => workload && events.send(controller.workload, workload, note);
  for (let recomputes = 0; ; recomputes++) {
    let outcome: PassResult['outcome'];
    try {
      workload = await cluster.get(controller.workload, key.namespace, key.name);
      if (!workload) return { outcome: { kind: 'gone' }, writes };
      const memo: Memo = (state.uid === workload.metadata.uid && state.memo) || {};
      const pass = { cluster, now: runtime.now, hints, sawChange, memo, record, announce };
      outcome = deferToBuiltIn(controller, workload, pass) ?? (await controller.reconcile(workload, pass));
    } catch (error) {
      outcome = { kind: 'failed', error };
    }
    if (outcome.kind === 'failed') {
      if (isConflict(outcome.error) && recomputes < CONFLICT_RECOMPUTES) continue;
      if (outcome.error instanceof OutOfTime) outcome = { kind: 'unfinished' };
      else if (isNamespaceTerminating(outcome.error)) outcome = { kind: 'settled' };
    }
    return { outcome, workload, writes };
  }
}

/** Keeps a pass inside the function's time, and notes what it writes. */
function passTransport({ cluster, timing }: ReconcileRuntime, endsAt: number, writes: string[]): Transport {
  const deadline = endsAt - timing.recordMargin;
  const transport = withDeadline(cluster.transport, deadline);
  return {
    ...transport,
    async request(request) {
      if (Date.now() >= (isWrite(request) ? endsAt - timing.writeMargin : deadline)) {
        throw new OutOfTime('The function is close to its time-out.');
      }
      const reply = await transport.request(request);
      if (isWrite(request)) writes.push(fingerprintOf(request));
      return reply;
    },
  };
}
