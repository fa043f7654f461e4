import { spawnSync } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { cacheFolder } from '../../infra/local/sandbox/binaries.ts';

/** The packages of each environment. */
const ENVIRONMENTS = {
  // moto needs jsonpath-ng to deliver events, and does not depend on it.
  'test-tools-1': ['openshift-cli=4.20.2', 'awscli=2', 'moto=5.1.22', 'jsonpath-ng'],
  // In conda-forge's builds of 1.x the command cannot start: it imports a module that the package lacks.
  'cfn-lint-1': ['cfn-lint=0.71.1', 'python=3.11'],
};

const prefixOf = (environment: string) => join(cacheFolder(), environment);

/** Installs oc, aws, cfn-lint and moto_server from conda-forge, once, where there is a micromamba. */
export function installTools() {
  for (const [environment, packages] of Object.entries(ENVIRONMENTS)) {
    const prefix = prefixOf(environment);
    const finished = join(prefix, 'finished');
    if (existsSync(finished) || spawnSync('micromamba', ['--version']).error) continue;
    console.error(`Installing ${packages.join(', ')} into ${prefix}. This happens once.`);
    rmSync(prefix, { recursive: true, force: true });
    const flags = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
    const { status } = spawnSync('micromamba', [...flags, ...packages], { stdio: 'inherit' });
    if (status !== 0) throw new Error('micromamba could not install the test tools.');
    writeFileSync(finished, '');
  }
}

/** The program's path. Tests that need a missing one are skipped, except in CI. */
export function tool(name: 'oc' | 'aws' | 'cfn-lint' | 'moto_server') {
  const installed = Object.keys(ENVIRONMENTS).map((environment) => join(prefixOf(environment), 'bin'));
  const path = [...installed, ...(process.env.PATH ?? '').split(delimiter)]
    .map((folder) => join(folder, name))
    .find(existsSync);
  if (!path && process.env.CI) throw new Error(`${name} is missing. Put it, or micromamba, on the PATH.`);
  return path;
}
