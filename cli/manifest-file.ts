import { createReadStream } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { type Document, parseAllDocuments, type Tags } from 'yaml';
import { messageOf } from '../shared/cluster/errors.ts';
import type { Manifest } from '../shared/cluster/objects.ts';

export type KindedManifest = Manifest & { kind: string };

const LARGEST_FILE_MB = 8;

/** kubectl reads YAML 1.1 (`yes` is true, `0644` is octal), but leaves dates and `12:30` as text. */
const asKubectlReads = (tags: Tags): Tags =>
  tags
    .filter((tag) => typeof tag === 'string' || !(tag.tag.endsWith(':timestamp') || tag.format === 'TIME'))
    .map((tag) =>
      typeof tag !== 'string' && tag.test?.test('.')
        ? { ...tag, test: new RegExp(`(?=.*\\d)${tag.test.source}`) }
        : tag,
    ) as Tags;

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function objectsIn(value: unknown, where: string): KindedManifest[] {
  if (value === null) return [];
  if (!isObject(value) || typeof value.kind !== 'string') {
    throw new Error(`${where} is not a Kubernetes object, because it has no kind. Correct or remove it.`);
  }
  const { kind, apiVersion, items } = value;
  if (kind === 'List' || (kind.endsWith('List') && Array.isArray(items))) {
    if (!Array.isArray(items ?? []))
      throw new Error(`${where} is a List whose items are no list. Start each with "- ".`);
    // The items of a typed list, such as a DeploymentList, do not repeat its kind.
    const inherited = kind === 'List' ? {} : { apiVersion, kind: kind.slice(0, -'List'.length) };
    return ((items ?? []) as unknown[]).flatMap((item, index) =>
      objectsIn(isObject(item) ? { ...inherited, ...item } : item, `${where}, item ${index + 1},`),
    );
  }
  return [{ ...value, kind, metadata: isObject(value.metadata) ? value.metadata : {} }];
}

function contentOf(document: Document, source: string): unknown {
  const [error] = document.errors;
  try {
    if (error) throw error;
    return document.toJS({ maxAliasCount: 1000 });
  } catch (cause) {
    throw new Error(
      `${source} is not valid YAML or JSON: ${messageOf(cause).split('\n')[0]?.replace(/:$/, '')}. Correct it and try again.`,
    );
  }
}

/** Every object in YAML or JSON text: several documents, empty ones and Lists included. */
export function parseManifests(bytes: Uint8Array, source: string): KindedManifest[] {
  const text = legacyHookDecode(bytes, 'utf-8').replace(/\r\n?/g, '\n');
  if (/[\ufffd\0]/.test(text)) throw new Error(`${source} is not UTF-8 text. Save it as UTF-8 and try again.`);
  const documents = parseAllDocuments(text, { version: '1.1', customTags: asKubectlReads, logLevel: 'error' });
  const objects = documents.flatMap((document, index) =>
    objectsIn(contentOf(document, source), `${source}: document ${index + 1}`),
  );
  if (objects.length === 0) throw new Error(`${source} holds no Kubernetes object. Check that it is the right file.`);
  return objects;
}

/** `-` is standard input. */
export async function readManifests(file: string): Promise<KindedManifest[]> {
  const source = file === '-' ? 'Standard input' : file;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === '-' ? process.stdin : createReadStream(file)) {
      size += chunk.length;
      if (size > LARGEST_FILE_MB * 2 ** 20) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw new Error(`Cannot read ${source} (${messageOf(error)}). Pass a file to -f, or - for standard input.`);
  }
  if (size > LARGEST_FILE_MB * 2 ** 20)
    throw new Error(`${source} is over ${LARGEST_FILE_MB} MB. Split it into smaller files.`);
  return parseManifests(Buffer.concat(chunks), source);
}

export async function readAllManifests(files: string[]): Promise<KindedManifest[]> {
  const manifests: KindedManifest[] = [];
  for (const file of files) manifests.push(...(await readManifests(file)));
  return manifests;
}
