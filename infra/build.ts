import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync } from 'node:fs';
import { build } from 'esbuild';
import { FUNCTIONS } from '../shared/work/definition.ts';

rmSync('dist', { recursive: true, force: true });
execFileSync('tsc', { stdio: 'inherit' });
chmodSync('dist/cli/main.js', 0o755);

// The SDK is bundled too, so that what runs on Lambda is the version that was tested.
await build({
  entryPoints: Object.keys(FUNCTIONS).map((name) => ({ in: `functions/${name}/lambda.ts`, out: `${name}/index` })),
  outdir: 'dist/bundles',
  outExtension: { '.js': '.mjs' },
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'esm',
  mainFields: ['module', 'main'],
  minify: true,
  // Node prints the whole source line of an uncaught error.
  lineLimit: 200,
  // CommonJS dependencies require Node's own modules.
  banner: { js: "import{createRequire}from'node:module';const require=createRequire(import.meta.url);" },
});
