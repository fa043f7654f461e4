import { spawnSync } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { cacheFolder } from '../../infra/local/sandbox/binaries.ts';

/**
 * moto needs jsonpath-ng to deliver events, and does not depend on it. In conda-forge's builds of cfn-lint 1.x the
 * command cannot start: it imports a module that the package lacks.
 */
const PACKAGES = ['openshift-cli=4.20.2', 'awscli=2', 'cfn-lint=0.71.1', 'moto=5.1.22', 'jsonpath-ng'];
const PREFIX = join(cacheFolder(), 'test-tools-1');
const FINISHED = join(PREFIX, 'finished');

/** Installs oc, aws, cfn-lint and moto_server from conda-forge, once, where there is a micromamba. */
export function installTools() {
  if (existsSync(FINISHED) || spawnSync('micromamba', ['--version']).error) return;
  console.error(`Installing ${PACKAGES.join(', ')} into ${PREFIX}. This happens once.`);
  rmSync(PREFIX, { recursive: true, force: true });
  const flags = ['create', '--yes', '--quiet', '--prefix', PREFIX, '--override-channels', '--channel', 'conda-forge'];
  const { status } = spawnSync('micromamba', [...flags, ...PACKAGES], { stdio: 'inherit' });
  if (status !== 0) throw new Error('micromamba could not install the test tools.');
  writeFileSync(FINISHED, '');
}

/** The program's path. Tests that need a missing one are skipped, except in CI. */
export function tool(name: 'oc' | 'aws' | 'cfn-lint' | 'moto_server') {
  const folders = [join(PREFIX, 'bin'), ...(process.env.PATH ?? '').split(delimiter)];
  const path = folders.map((folder) => join(folder, name)).find(existsSync);
  if (!path && process.env.CI) throw new Error(`${name} is missing. Put it, or micromamba, on the PATH.`);
  return path;
}
