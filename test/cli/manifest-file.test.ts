import { expect, it } from 'vitest';
import { parseManifests, readManifests } from '../../cli/manifest-file.ts';

const OBJECT = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'web' }, data: { text: 'grüß\ndich\n' } };
const CLEAN = 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\ndata:\n  text: |\n    grüß\n    dich\n';
const JSON_TEXT = JSON.stringify(OBJECT, null, '\t');

const parse = (content) => parseManifests(Buffer.from(content), 'web.yaml');

it.each([
  ['a clean file', CLEAN],
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['CR', CLEAN.replaceAll('\n', '\r')],
  ['a byte order mark', `\ufeff${CLEAN}`],
  ['UTF-16, as PowerShell redirects', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
  ['empty documents and comments', `---\n# nothing\n---\n${CLEAN}...\n---\n`],
  ['JSON indented with tabs', JSON_TEXT],
  ['a List', JSON.stringify({ kind: 'List', items: [OBJECT, null] })],
  [
    'a typed list',
    JSON.stringify({
      apiVersion: 'v1',
      kind: 'ConfigMapList',
      items: [{ metadata: OBJECT.metadata, data: OBJECT.data }],
    }),
  ],
  ['a merge key', CLEAN.replace('  name: web', '  <<: { name: web }')],
])('reads %s alike', (_, content) => expect(parse(content)).toEqual([OBJECT]));

it('reads several documents in order', () => {
  expect(parse('kind: A\n---\nkind: B\n').map(({ kind }) => kind)).toEqual(['A', 'B']);
});

it.each([
  ['yes', true],
  ['0644', 420],
  ['1.5', 1.5],
  ['2026-01-01', '2026-01-01'],
  ['12:30', '12:30'],
  ['.', '.'],
])('reads %s as kubectl does', (text, value) => expect(parse(`kind: A\nvalue: ${text}`)[0].value).toBe(value));

it.each([
  ['holds no Kubernetes object', '# nothing\n'],
  ['document 2 is not a Kubernetes object', `${CLEAN}---\nname: web\n`],
  ['item 1, is not a Kubernetes object', 'kind: List\nitems: [text]'],
  ['items are no list', 'kind: List\nitems: { kind: A }'],
  ['Tabs are not allowed as indentation at line 3', 'kind: A\nmetadata:\n\tname: web'],
  ['keys must be unique at line 2', 'kind: A\nkind: B'],
  ['is not UTF-8', Buffer.from(CLEAN, 'latin1')],
])('says: %s', (message, content) => expect(() => parse(content)).toThrow(message));

it('names a file that it cannot read', () =>
  expect(readManifests('absent.yaml')).rejects.toThrow('Cannot read absent.yaml'));
