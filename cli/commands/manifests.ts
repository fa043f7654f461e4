import { checkNamespaces } from '../../functions/settings.ts';
import { manifestsFor } from '../../infra/cluster/manifests.ts';
import { controllersNamed } from '../../shared/controllers/registry.ts';
import { type OutputFormat, printManifests } from '../manifest-output.ts';

export interface ManifestsFlags {
  controllers: string[];
  namespaces?: string[];
  output: OutputFormat;
}

export function manifests({ controllers, namespaces = [], output }: ManifestsFlags): void {
  printManifests(manifestsFor(controllersNamed(controllers), checkNamespaces(namespaces)), output);
}
