import { expect } from 'vitest';
import { pods } from '../../shared/cluster/resources.ts';
import { eventually } from './eventually.ts';
import { templateOf } from './objects.ts';
import type { Space } from './world.ts';

const REFUSAL = 'exceeded quota: none are left';

/** Has the API server refuse to create objects of this kind in the namespace. Resolves to a function that ends that. */
export async function refuseCreates(space: Space, resource) {
  const apiVersion = 'admissionregistration.k8s.io/v1';
  const metadata = { name: `${space.name}-${resource.plural}` };
  const matchConstraints = {
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': space.name } },
    resourceRules: [
      { apiGroups: [resource.group], apiVersions: ['v1'], operations: ['CREATE'], resources: [resource.plural] },
    ],
  };
  const validations = [{ expression: 'false', message: REFUSAL, reason: 'Forbidden' }];
  const items = [
    { apiVersion, kind: 'ValidatingAdmissionPolicy', metadata, spec: { matchConstraints, validations } },
    {
      apiVersion,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: metadata.name, validationActions: ['Deny'] },
    },
  ];
  await space.apply({ apiVersion: 'v1', kind: 'List', items }, '--validate=false');
  const template = templateOf('probe', 'probe');
  const spec = resource === pods ? template.spec : { selector: { matchLabels: { app: 'probe' } }, template };
  const probe = () => space.request('POST', resource, undefined, { metadata, spec }, { query: { dryRun: 'All' } });
  await eventually(() => expect(probe()).rejects.toThrow(REFUSAL));
  return () => space.kubectl('delete', 'validatingadmissionpolicybinding', metadata.name);
}
