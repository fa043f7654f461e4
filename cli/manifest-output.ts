import { stringify } from 'yaml';

export type OutputFormat = 'yaml' | 'json';

/** Quoted so that kubectl's YAML 1.1 and other tools' 1.2 read the same values. */
const asYaml = (object: object): string =>
  stringify(object, { version: '1.1', compat: 'core', aliasDuplicateObjects: false, lineWidth: 0 });

export function printManifests(items: object[], format: OutputFormat): void {
  const asList = (): string => `${JSON.stringify({ apiVersion: 'v1', kind: 'List', items }, null, 2)}\n`;
  process.stdout.write(format === 'json' ? asList() : items.map(asYaml).join('---\n'));
}
