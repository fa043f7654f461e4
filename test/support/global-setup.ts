import { execFileSync } from 'node:child_process';
import { ensureBinaries } from '../../infra/local/sandbox/binaries.ts';
import { installTools } from './tools.ts';

export default async function setup() {
  // The command and the functions' bundles are tested as built.
  execFileSync('npm', ['run', '--silent', 'build'], { stdio: 'inherit' });
  await ensureBinaries({ progress: console.error });
  installTools();
}
