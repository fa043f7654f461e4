// Prints the tables of docs/cost.md. It takes about five minutes, most of it waiting for the real schedule.
import { setTimeout as sleep } from 'node:timers/promises';
import { PutItemCommand } from '@aws-sdk/client-dynamodb';
import { installManifests } from '../../infra/local/sandbox/install.ts';
import { deployments } from '../../shared/cluster/resources.ts';
import { GUARD_LABEL } from '../../shared/rollout/guard-record.ts';
import { TIMING } from '../../shared/work/definition.ts';
import { METRICS } from '../../shared/work/metrics.ts';
import { deploy } from '../support/aws/deployed-stack.ts';
import { inlineKubeconfig } from '../support/aws/eks-endpoint.ts';
import { eventually } from '../support/eventually.ts';
import { deploymentOf } from '../support/objects.ts';
import { Space, startSandbox, tableRows } from '../support/world.ts';
import { meter } from './meter.ts';
import { MINUTES_A_MONTH, PRICES, priceOf, RENTS, total, type Usage } from './prices.ts';

const WORKLOADS = 100;
const ROLLOUTS = 5;
const IDLE_MINUTES = 2;
const MS_A_MONTH = MINUTES_A_MONTH * 60_000;
/** Lambda keeps five 20-second polls open on each queue. */
const EMPTY_POLLS_A_MINUTE = { 'SQS FIFO requests': 15, 'SQS standard requests': 15 };

const SETUPS = {
  guard: {
    builtIns: ['deployment'],
    context: { eksClusterName: 'prod' },
    labels: { [GUARD_LABEL]: 'undo' },
    secrets: 0,
  },
  deployment: {
    builtIns: [],
    context: { kubeconfigSecret: 'reconcile', forwardKubeconfigSecret: 'forward' },
    secrets: 2,
  },
};

async function untilQuiet({ functions: { Reconcile } }) {
  for (let seen = -1; seen !== Reconcile.invocations.length; await sleep(4000)) seen = Reconcile.invocations.length;
}

/** Makes the last resync look old, and starts a shift to notice it. */
async function resync(stack, thorough: boolean) {
  const { aws, table, functions } = stack;
  const finished = () => functions.Forward.log.filter((line) => line.includes('The resync is done')).length;
  const before = finished();
  const [row] = await tableRows({ aws, settings: { table } }, 'resync/');
  const body = { S: JSON.stringify({ run: 'old', startedAt: 0, thoroughAt: thorough ? 0 : Date.now() - 1000 }) };
  await aws.dynamoDb.send(new PutItemCommand({ TableName: table, Item: { ...row, body } }));
  functions.Forward.invoke({}).catch(() => undefined);
  await eventually(() => finished() > before || Promise.reject(new Error('The resync did not finish.')));
  await untilQuiet(stack);
}

async function measure(controller: keyof typeof SETUPS) {
  const { builtIns, context, labels, secrets } = SETUPS[controller];
  const sandbox = await startSandbox(builtIns);
  await installManifests(sandbox, [controller]);
  const kubeconfigs = {
    forward: inlineKubeconfig(sandbox, 'forward'),
    reconcile: inlineKubeconfig(sandbox, 'reconcile'),
  };
  const stack = await deploy(sandbox, { ...context, controllers: controller }, kubeconfigs);
  try {
    await sleep(TIMING.schedule / 2);
    const idle = await meter(stack, () => sleep(IDLE_MINUTES * 60_000), { withClockwork: true });

    const space = await Space.create(sandbox);
    const names = Array.from({ length: WORKLOADS }, (_, index) => `web-${index}`);
    for (const name of names) await space.create(deployments, deploymentOf({ name, metadata: { labels } }));
    for (const name of names) await space.completes(name);
    await untilQuiet(stack);
    const plain = await meter(stack, () => resync(stack, false));
    const thorough = await meter(stack, () => resync(stack, true));
    // One at a time, so that no two share a request.
    const rollouts = await meter(stack, async () => {
      for (const name of names.slice(0, ROLLOUTS)) {
        await space.setImage('web:slow', deployments, name);
        await space.completes(name);
      }
      await untilQuiet(stack);
    });

    const thoroughShare = TIMING.resyncEvery / TIMING.thoroughResyncEvery;
    const alarmMetrics = stack
      .all('CloudWatch::Alarm')
      .flatMap(({ Metrics }) => Metrics?.filter((each) => each.MetricStat) ?? 1);
    return {
      controller,
      minute: total([idle, 1 / IDLE_MINUTES], [EMPTY_POLLS_A_MINUTE, 1]),
      resync: total([plain, (1 - thoroughShare) / WORKLOADS], [thorough, thoroughShare / WORKLOADS]),
      rollout: total([rollouts, 1 / ROLLOUTS]),
      rent:
        Object.keys(METRICS).length * RENTS.metric +
        alarmMetrics.length * RENTS.alarmMetric +
        RENTS.dashboard +
        secrets * RENTS.secret,
    };
  } finally {
    await stack.stop();
    await sandbox.stop();
  }
}

function printTable([head, ...rows]: string[][]) {
  for (const row of [head, head.map(() => '---'), ...rows]) console.log(`| ${row.join(' | ')} |`);
  console.log();
}

const results = await Promise.all(Object.keys(SETUPS).map(measure));
const dollars = (amount: number) => `$${amount.toFixed(2)}`;
const monthly = (usageOf: (result) => Usage) => results.map((result) => priceOf(usageOf(result)));
const idle = monthly(({ minute }) => total([minute, MINUTES_A_MONTH])).map((cost, index) => cost + results[index].rent);
const withWorkloads = (count: number) =>
  monthly(({ resync, rollout }) =>
    total([resync, (count * MS_A_MONTH) / TIMING.resyncEvery], [rollout, (count * MS_A_MONTH) / 86_400_000]),
  ).map((cost, index) => dollars(cost + idle[index]));

printTable([
  ['A month', ...results.map(({ controller }) => `\`${controller}\``)],
  ['Idle', ...idle.map(dollars)],
  ['100 workloads', ...withWorkloads(100)],
  ['10,000 workloads', ...withWorkloads(10_000)],
]);
for (const { controller, minute, resync, rollout } of results) {
  const columns = [minute, resync, rollout];
  printTable([
    [`\`${controller}\``, 'An idle minute', 'One workload in a resync', 'One rollout'],
    ...Object.keys(PRICES).map((item) => [item, ...columns.map((usage) => String(Number(usage[item].toPrecision(3))))]),
    ['Cost of a million', ...columns.map((usage) => dollars(priceOf(usage) * 1e6))],
  ]);
}
