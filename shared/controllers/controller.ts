import type { Cluster } from '../cluster/cluster.ts';
import type { EventNote } from '../cluster/events.ts';
import type { LabelSelector, Manifest, Stored } from '../cluster/objects.ts';
import type { Resource } from '../cluster/resources.ts';
import type { Notice } from '../rollout/notice.ts';
import type { RolloutReport } from '../rollout/report.ts';

/** A little state between passes. It can be lost at any time, and is dropped when the object's uid changes. */
export type Memo = Record<string, unknown>;

/** One reconcile of one key. */
export interface Pass {
  cluster: Cluster;
  /** Epoch milliseconds. */
  now(): number;
  /** Children that changed, as `hintFor` names them. */
  hints: string[];
  /** Whether a watch saw a change, as opposed to a timer or a resync. */
  sawChange: boolean;
  memo: Memo;
  /** Sends a Kubernetes event about the workload, in the background. Losing it fails nothing. */
  record(event: EventNote): void;
  /** Resolves to whether the notice was delivered. It never rejects. */
  announce(notice: Notice): Promise<boolean>;
}

export type Outcome = {
  /** Epoch milliseconds. */
  recheckAt?: number;
  memo?: Memo;
} & (
  | { kind: 'settled' }
  /** Retried with backoff. Throwing does the same. */
  | { kind: 'failed'; error: unknown }
  /** Reported, and not retried until something changes. */
  | { kind: 'fatal'; reason: string }
);

export interface Wake {
  namespace: string;
  name: string;
  hint?: string;
}

export interface Change<T extends Stored, Trace> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  object: T;
  trace: Trace;
  /** The trace of the object's last change, if this forwarder shift saw one. */
  previous?: Trace;
}

/** Finds the controller's workloads in a namespace, or in all that Windlass serves, that pass a test. */
export type FindWorkloads = <W extends Stored>(
  namespace: string | undefined,
  test: (workload: W) => boolean,
) => Promise<Wake[]>;

export interface Watch<T extends Stored = Stored, Trace = unknown> {
  resource: Resource<T>;
  labelSelector?: string;
  /** Watches are metadata-only unless this is set. */
  needsBody?: boolean;
  /** Have each shift read all objects first, so that `previous` is known from its first change on. */
  primed?: boolean;
  /** The little that is worth remembering of an object until its next change. */
  trace(object: T): Trace;
  /** Which keys a change wakes. It only reads. */
  route(change: Change<T, Trace>, find: FindWorkloads): Wake[] | Promise<Wake[]>;
  /** For children: whom a thorough resync wakes, in case a notification was lost. */
  sweep?(object: Stored): Wake[];
}

export interface Permission {
  resource: Resource;
  subresource?: 'status' | 'finalizers';
  verbs: ('get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'delete')[];
}

export interface Controller<T extends Stored = Stored> {
  name: string;
  workload: Resource<T>;
  /** What kubectl accepts for the workload's kind, besides its singular and plural. */
  shortName: string;
  /** Narrows resyncs to the workloads that opted in. */
  labelSelector?: string;
  /** The kube-controller-manager controller that has to be off. */
  replaces?: string;
  watches: Watch[];
  /** What passes need, besides reading the workload and recording events. */
  permissions: Permission[];
  /** What the image-push function needs. The stack has that function only if a controller sets this. */
  imagePushPermissions?: Permission[];
  crds: Manifest[];
  reconcile(workload: T, pass: Pass): Promise<Outcome>;
  /** Where the rollout stands. It only reads. */
  explain(workload: T, cluster: Cluster, now: number): Promise<RolloutReport>;
}

export type Selecting = Stored & { spec: { selector: LabelSelector } };
