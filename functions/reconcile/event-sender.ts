import { Cluster } from '../../shared/cluster/cluster.ts';
import { isAlreadyTaken, messageOf } from '../../shared/cluster/errors.ts';
import { type EventNote, eventManifest } from '../../shared/cluster/events.ts';
import type { Manifest, Stored } from '../../shared/cluster/objects.ts';
import { events, type Resource } from '../../shared/cluster/resources.ts';
import { withDeadline } from '../../shared/cluster/transport.ts';
import type { ClusterRuntime } from '../runtime.ts';

const TIME_PER_EVENT_MS = 2000;
/** A few events go one by one and so arrive in order. A DaemonSet's hundreds get a further sender per this many. */
const EVENTS_PER_SENDER = 8;

/** Sends one pass's Kubernetes events while the pass goes on. Losing one fails nothing. */
export class EventSender {
  private readonly waiting: Manifest[] = [];
  private readonly senders = new Set<Promise<void>>();

  constructor(
    private readonly runtime: ClusterRuntime,
    private readonly endsAt: number,
  ) {}

  send(resource: Resource, subject: Stored, note: EventNote): void {
    this.waiting.push(eventManifest(resource, subject, note, this.runtime.now()));
    if (this.waiting.length <= this.senders.size * EVENTS_PER_SENDER) return;
    const sender: Promise<void> = this.drain().then(() => void this.senders.delete(sender));
    this.senders.add(sender);
  }

  async finish(): Promise<void> {
    await Promise.all(this.senders);
    await this.drain();
  }

  private async drain(): Promise<void> {
    const { cluster, timing, log } = this.runtime;
    for (let event = this.waiting.shift(); event; event = this.waiting.shift()) {
      const deadline = Math.min(Date.now() + TIME_PER_EVENT_MS, this.endsAt - timing.recordMargin);
      if (Date.now() >= deadline) continue;
      try {
        await new Cluster(withDeadline(cluster.transport, deadline)).create(events, event);
      } catch (error) {
        if (!isAlreadyTaken(error)) log.warn('Lost an event.', { event: event.metadata.name, error: messageOf(error) });
      }
    }
  }
}
