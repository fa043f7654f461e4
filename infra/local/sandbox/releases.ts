import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '../../../shared/cluster/errors.ts';
import { Child } from './child.ts';

export const KUBERNETES_VERSION = '1.34.3';
const ETCD_VERSION = '3.6.5';

const KUBERNETES_PROGRAMS = ['kube-apiserver', 'kube-controller-manager', 'kubectl'];
export const PROGRAMS = ['etcd', ...KUBERNETES_PROGRAMS];

export type Progress = (line: string) => void;

export interface ReleaseSites {
  kubernetes: string;
  etcd: string;
}

const OFFICIAL_SITES: ReleaseSites = {
  kubernetes: 'https://dl.k8s.io/release',
  etcd: 'https://github.com/etcd-io/etcd/releases/download',
};

/** Downloads the projects' own builds, and checks each against its published checksum. */
export async function downloadReleases(folder: string, progress: Progress, sites = OFFICIAL_SITES): Promise<void> {
  if (process.platform !== 'linux') throw new Error('Kubernetes publishes its server programs for Linux only.');
  const architecture = process.arch === 'x64' ? 'amd64' : process.arch;
  await mkdir(folder, { recursive: true });

  for (const program of KUBERNETES_PROGRAMS) {
    const url = `${sites.kubernetes}/v${KUBERNETES_VERSION}/bin/linux/${architecture}/${program}`;
    progress(`  downloading ${program}`);
    await download(url, join(folder, program), (await (await get(`${url}.sha256`)).text()).trim().slice(0, 64));
  }

  const release = `etcd-v${ETCD_VERSION}-linux-${architecture}`;
  const site = `${sites.etcd}/v${ETCD_VERSION}`;
  const sums = (await (await get(`${site}/SHA256SUMS`)).text()).split('\n');
  const archive = join(folder, 'etcd.tar.gz');
  progress('  downloading etcd');
  await download(
    `${site}/${release}.tar.gz`,
    archive,
    sums.find((sum) => sum.includes(`${release}.tar.gz`))?.slice(0, 64),
  );
  await new Child('tar', ['-xzf', archive, '-C', folder, '--strip-components=1', `${release}/etcd`]).succeeded();
  await rm(archive);
}

async function get(url: string): Promise<Response> {
  const response = await fetch(url).catch((error) => {
    throw new Error(`${url} is unreachable (${messageOf(error.cause ?? error)}).`);
  });
  if (!response.ok) throw new Error(`${url} answered with status ${response.status}.`);
  return response;
}

async function download(url: string, file: string, checksum: string | undefined): Promise<void> {
  const { body } = await get(url);
  const hash = createHash('sha256');
  async function* hashed(): AsyncGenerator<Uint8Array> {
    for await (const chunk of body ?? []) {
      hash.update(chunk);
      yield chunk;
    }
  }
  await pipeline(hashed, createWriteStream(file, { mode: 0o755 }));
  if (hash.digest('hex') !== checksum) throw new Error(`${url} does not match its published checksum.`);
}
