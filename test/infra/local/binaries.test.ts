import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { ensureBinaries } from '../../../infra/local/sandbox/binaries.ts';

const sha256 = (content) => createHash('sha256').update(content).digest('hex');

/** Serves files laid out as the two projects' releases are. An empty PATH hides micromamba. */
async function releaseSite(tampered = '') {
  const folder = mkdtempSync(join(tmpdir(), 'windlass-test-'));
  const release = `etcd-v3.6.5-linux-${process.arch === 'x64' ? 'amd64' : process.arch}`;
  mkdirSync(join(folder, release));
  writeFileSync(join(folder, release, 'etcd'), 'the etcd program');
  const archive = execFileSync('tar', ['-czf', '-', '-C', folder, release]);
  const requests = [];
  const server = createServer(({ url }, reply) => {
    const name = url.split('/').at(-1);
    requests.push(url);
    if (name === 'SHA256SUMS')
      return reply.end(`${sha256('')}  etcd-v3.6.5-darwin-arm64.zip\n${sha256(archive)}  ${release}.tar.gz\n`);
    if (name.endsWith('.sha256')) return reply.end(sha256(`the ${name.slice(0, -7)} program`));
    if (tampered && name.endsWith(tampered)) return reply.end('something else');
    reply.end(name.endsWith('.tar.gz') ? archive : `the ${name} program`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
    rmSync(folder, { recursive: true });
  });
  const site = `http://127.0.0.1:${server.address().port}`;
  const progress = [];
  const ensure = (more = {}) =>
    ensureBinaries({
      progress: (line) => progress.push(line),
      environment: { XDG_CACHE_HOME: folder, PATH: folder, ...more },
      sites: { kubernetes: site, etcd: site },
    });
  return { folder, requests, progress, ensure };
}

describe.skipIf(process.platform !== 'linux')("without micromamba, the sandbox's programs", () => {
  it('are downloaded once into the cache folder', async () => {
    const { folder, requests, progress, ensure } = await releaseSite();
    const binaries = await ensure();
    expect(binaries).toBe(join(folder, 'windlass/kubernetes-1.34.3/bin'));
    expect(readdirSync(binaries).map((name) => readFileSync(join(binaries, name), 'utf8'))).toEqual(
      ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl'].map((name) => `the ${name} program`),
    );
    expect(progress).toContain('  downloading kubectl');
    await ensure();
    expect(requests).toHaveLength(8);
  });

  it.each(['kubectl', '.tar.gz'])('are all dropped if %s fails its checksum', async (tampered) => {
    const { folder, ensure } = await releaseSite(tampered);
    await expect(ensure()).rejects.toThrow('does not match its published checksum');
    expect(readdirSync(join(folder, 'windlass'))).toEqual([]);
  });

  it('are taken from the folder that the setting names, if it has them all', async () => {
    const { folder, requests, ensure } = await releaseSite();
    for (const name of ['etcd', 'kube-apiserver', 'kubectl']) writeFileSync(join(folder, name), '');
    await expect(ensure({ WINDLASS_SANDBOX_BINARIES: folder })).rejects.toThrow('lacks kube-controller-manager');
    writeFileSync(join(folder, 'kube-controller-manager'), '');
    expect([await ensure({ WINDLASS_SANDBOX_BINARIES: folder }), requests]).toEqual([folder, []]);
  });
});
