import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { OFFLINE } from '../support/aws/offline.ts';
import { start } from '../support/command.ts';

const APP = `
const app = new App({ outdir: 'cdk.out' });
const windlass = new Windlass(new Stack(app, 'Mine'), 'Windlass', { eksClusterName: 'prod', controllers: ['guard'] });
windlass.onRolloutFailed('Failed');
app.synth();
`;
const IMPORTS = "import { App, Stack } from 'aws-cdk-lib'; import { Windlass } from 'windlass';";
const REQUIRES = "const { App, Stack } = require('aws-cdk-lib'); const { Windlass } = require('windlass');";

async function run(cwd: string, program: string, ...args: string[]) {
  const { code, stdout, stderr } = await start(program, args, { cwd, env: OFFLINE }).ended;
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

const SOURCES = {
  async 'npm pack'(folder: string) {
    // The tests' setup has just built dist.
    const [{ filename }] = JSON.parse(
      await run('.', 'npm', 'pack', '--json', '--ignore-scripts', '--pack-destination', folder),
    );
    return join(folder, filename);
  },
  /** What is committed, which npm has to build. */
  'a git URL': async () => `git+${pathToFileURL(resolve('.'))}`,
};

// It installs every dependency three times, so it runs only as `npm run test:package`.
describe.runIf(process.env.npm_lifecycle_event === 'test:package').each(Object.keys(SOURCES))(
  'installed from %s',
  (source) => {
    let folder: string;
    let project: string;

    beforeAll(async () => {
      folder = mkdtempSync(join(tmpdir(), 'windlass-package-'));
      project = join(folder, 'project');
      mkdirSync(project);
      writeFileSync(join(project, 'package.json'), '{ "private": true }');
      await run(
        project,
        'npm',
        'install',
        '--prefer-offline',
        '--no-audit',
        '--no-fund',
        await SOURCES[source](folder),
      );
    }, 600_000);

    afterAll(() => rmSync(folder, { recursive: true, force: true }));

    it('npx windlass demo runs', async () => {
      expect(await run(project, 'npx', '--no', 'windlass', 'demo')).toMatch(/^Done\./m);
    });

    it.for([
      ['app.mjs', IMPORTS],
      ['app.cjs', REQUIRES],
    ])('the construct synthesises in %s', async ([file, header]) => {
      const output = join(project, 'cdk.out');
      rmSync(output, { recursive: true, force: true });
      writeFileSync(join(project, file), header + APP);
      await run(project, process.execPath, file);
      expect(readFileSync(join(output, 'Mine.template.json'), 'utf8')).toContain('AWS::EKS::AccessEntry');
      expect(readdirSync(output, { recursive: true }).filter((path) => path.endsWith('index.mjs'))).toHaveLength(4);
    });

    it('its types accept that app and refuse a misspelt prop', async () => {
      const mistake = "// @ts-expect-error\nnew Windlass(app, 'Other', { controllers: [], namespace: 'shop' });";
      writeFileSync(join(project, 'app.ts'), IMPORTS + APP + mistake);
      await run(
        project,
        resolve('node_modules/.bin/tsc'),
        '--noEmit',
        '--strict',
        '--module',
        'nodenext',
        '--skipLibCheck',
        'app.ts',
      );
    });
  },
);
