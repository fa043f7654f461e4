import { messageOf } from '../../shared/cluster/errors.ts';
import type { Stored } from '../../shared/cluster/objects.ts';
import type { Change, Controller, FindWorkloads, Wake } from '../../shared/controllers/controller.ts';
import { wakeOf } from '../../shared/controllers/routing.ts';
import { RecentMap } from '../../shared/work/recent-map.ts';
import type { ClusterRuntime } from '../runtime.ts';
import type { Sender } from './sender.ts';
import { type Stream, type Subscription, scopesOf } from './streams.ts';

const OBJECTS_REMEMBERED = 50_000;

/** A look-up failed, so the change has to be seen again. */
class LookupFailed extends Error {}

/** Turns one stream's changes into wakes. */
export class Router {
  private readonly subscribers: (Subscription & { traces: RecentMap<unknown> })[];

  constructor(
    private readonly runtime: ClusterRuntime,
    private readonly stream: Stream,
    private readonly sender: Sender,
  ) {
    this.subscribers = stream.subscriptions.map((each) => ({ ...each, traces: new RecentMap(OBJECTS_REMEMBERED) }));
  }

  /** Reads the objects as they were at the version, for watches that must know each one's past. */
  async prime(resourceVersion: string): Promise<void> {
    const primed = this.subscribers.filter(({ watch }) => watch.primed);
    if (primed.length === 0) return;
    const { resource, namespace, labelSelector, metadataOnly } = this.stream;
    const options = { namespace, labelSelector, metadataOnly, resourceVersion, resourceVersionMatch: 'Exact' } as const;
    for await (const page of this.runtime.cluster.pages(resource, options)) {
      for (const { watch, traces } of primed) {
        for (const object of page) traces.set(object.metadata.uid, watch.trace(object));
      }
    }
  }

  async route(type: Change<Stored, unknown>['type'], object: Stored): Promise<void> {
    const { uid, resourceVersion } = object.metadata;
    for (const { controller, watch, traces } of this.subscribers) {
      try {
        const trace = watch.trace(object);
        const wakes = await watch.route({ type, object, trace, previous: traces.get(uid) }, this.finder(controller));
        traces.set(uid, type === 'DELETED' ? undefined : trace);
        for (const { namespace, name, hint } of wakes) {
          const key = { controller: controller.name, namespace, name };
          this.sender.add(key, hint, this.stream.resource.plural, resourceVersion);
        }
      } catch (error) {
        if (error instanceof LookupFailed) throw error;
        // Replaying it would fail the same way, and blind the stream for every other object.
        const subject = `${this.stream.resource.kind} ${object.metadata.namespace}/${object.metadata.name}`;
        this.runtime.log.error('Skipped a change that could not be routed.', { subject, error: messageOf(error) });
      }
    }
  }

  private finder({ workload, labelSelector }: Controller): FindWorkloads {
    const { cluster, settings } = this.runtime;
    return async <W extends Stored>(only: string | undefined, test: (workload: W) => boolean) => {
      const wakes: Wake[] = [];
      try {
        for (const namespace of only ? [only] : scopesOf(workload, settings.namespaces)) {
          for await (const page of cluster.pages(workload, { namespace, labelSelector })) {
            wakes.push(...(page as W[]).filter(test).map(wakeOf));
          }
        }
      } catch (error) {
        throw error instanceof TypeError ? error : new LookupFailed(messageOf(error));
      }
      return wakes;
    };
  }
}
