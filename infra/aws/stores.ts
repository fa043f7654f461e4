import { Duration, RemovalPolicy, Validations } from 'aws-cdk-lib';
import { AttributeType, BillingMode, ProjectionType, Table } from 'aws-cdk-lib/aws-dynamodb';
import { DeduplicationScope, FifoThroughputLimit, Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { QUEUES, TABLE } from '../../shared/work/definition.ts';

export interface Stores {
  table: Table;
  workQueue: Queue;
  delayQueue: Queue;
  deadLetterQueues: Queue[];
}

const PROTECTED = { encryption: QueueEncryption.SQS_MANAGED, enforceSSL: true };

/** Lifts a FIFO queue's limit of 300 calls a second. Dedup ids hash the key, so their narrower scope loses nothing. */
const HIGH_THROUGHPUT_FIFO = {
  fifo: true,
  deduplicationScope: DeduplicationScope.MESSAGE_GROUP,
  fifoThroughputLimit: FifoThroughputLimit.PER_MESSAGE_GROUP_ID,
};

/** CloudFormation refuses `FifoQueue: false`, so a standard queue leaves it out. */
export const addDeadLetterQueue = (scope: Construct, id: string, fifo = false): Queue =>
  new Queue(scope, id, { ...PROTECTED, ...(fifo && { fifo }), retentionPeriod: Duration.days(14) });

function addQueue(scope: Construct, id: string, name: keyof typeof QUEUES): [Queue, Queue] {
  const { fifo, visibilitySeconds, maxReceiveCount } = QUEUES[name];
  const deadLetters = addDeadLetterQueue(scope, `${id}DeadLetters`, fifo);
  const queue = new Queue(scope, `${id}Queue`, {
    ...PROTECTED,
    ...(fifo && HIGH_THROUGHPUT_FIFO),
    visibilityTimeout: Duration.seconds(visibilitySeconds),
    deadLetterQueue: { queue: deadLetters, maxReceiveCount },
  });
  return [queue, deadLetters];
}

function addTable(scope: Construct): Table {
  const { partitionKey, timeToLive, dueIndex } = TABLE;
  const table = new Table(scope, 'Table', {
    partitionKey: { name: partitionKey, type: AttributeType.STRING },
    billingMode: BillingMode.PAY_PER_REQUEST,
    timeToLiveAttribute: timeToLive,
    removalPolicy: RemovalPolicy.DESTROY,
  });
  table.addGlobalSecondaryIndex({
    indexName: dueIndex.name,
    partitionKey: { name: dueIndex.partitionKey, type: AttributeType.NUMBER },
    sortKey: { name: dueIndex.sortKey, type: AttributeType.NUMBER },
    projectionType: ProjectionType.INCLUDE,
    nonKeyAttributes: [...dueIndex.projected],
  });
  Validations.of(table).acknowledge({
    id: 'AwsSolutions-DDB3',
    reason:
      'The table holds only timers and checkpoints. A resync rebuilds them from the cluster, so a backup has no use.',
  });
  return table;
}

/** The ids here make the logical ids. Changing one would replace the resource in every installation. */
export function addStores(scope: Construct): Stores {
  const [workQueue, workDeadLetters] = addQueue(scope, 'Work', 'work');
  const [delayQueue, delayDeadLetters] = addQueue(scope, 'Delay', 'delay');
  return { table: addTable(scope), workQueue, delayQueue, deadLetterQueues: [workDeadLetters, delayDeadLetters] };
}
