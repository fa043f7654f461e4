#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, Option } from 'commander';
import { explainFailure } from './failure.ts';
import {
  controllersFlag,
  filesFlag,
  inNamespace,
  manifestFormatFlag,
  namespacesFlag,
  wholeNumber,
  withConnection,
} from './flags.ts';
import { warn } from './terminal.ts';

// The SDK's notice concerns versions after the pinned ones.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

const { version, description } = createRequire(import.meta.url)('windlass/package.json');
const program = new Command('windlass').description(description).version(version);

// Each command is loaded when it runs, so that none pays for another's libraries.
program
  .command('demo')
  .description('start a sandbox control plane and show rollouts happen')
  .addOption(filesFlag('roll out your own manifests instead'))
  .option('--keep', 'stay up afterwards and print the KUBECONFIG for kubectl')
  .action(async (flags) => (await import('./commands/demo.ts')).demo(flags));

withConnection(program.command('run'))
  .description('run the whole pipeline in this process, with no AWS account')
  .addOption(controllersFlag().makeOptionMandatory())
  .addOption(namespacesFlag())
  .option('--concurrency <count>', 'reconcile invocations at a time, of up to 10 keys each (default: 5)', wholeNumber)
  .addOption(
    new Option('--log-level <level>', 'least level logged').choices(['debug', 'info', 'warn', 'error']).default('info'),
  )
  .action(async (flags) => (await import('./commands/run.ts')).run(flags));

program
  .command('manifests')
  .description('print the CRDs and RBAC, for kubectl apply -f -')
  .addOption(controllersFlag().makeOptionMandatory())
  .addOption(namespacesFlag())
  .addOption(manifestFormatFlag())
  .action(async (flags) => (await import('./commands/manifests.ts')).manifests(flags));

withConnection(program.command('doctor'))
  .description('check access, permissions, CRDs and rival controllers')
  .addOption(controllersFlag().makeOptionMandatory())
  .addOption(namespacesFlag())
  .action(async (flags) => (await import('./commands/doctor.ts')).doctor(flags));

inNamespace(program.command('status'))
  .description('show where a rollout stands and why it is stuck')
  .argument('[kind/name]', 'such as deploy/web, dc/web or ds/agent (default: list all)')
  .addOption(new Option('-o, --output <format>', 'output format').choices(['json']))
  .option('--wait', 'follow the rollout, and exit non-zero if it fails or is rolled back')
  .addOption(new Option('--min-available', "succeed at the strategy's minimum availability").implies({ wait: true }))
  .addOption(
    new Option('--timeout <duration>', 'longest wait, such as 90s or 5m (default: none)').implies({ wait: true }),
  )
  .action(async (target, flags) => (await import('./commands/status.ts')).status(target, flags));

// As in `windlass manifests | head`.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

try {
  await program.parseAsync();
} catch (error) {
  warn(`error: ${explainFailure(error)}`);
  process.exitCode = 1;
}
