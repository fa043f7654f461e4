import { deployments, replicaSets } from '../../shared/cluster/resources.ts';
import { tagOf } from './objects.ts';
import type { Space } from './world.ts';

const sortedBy = (items, keyOf) => items.toSorted((a, b) => keyOf(a).localeCompare(keyOf(b)));

function conditionsOf({ conditions = [] }) {
  return sortedBy(conditions, ({ type }) => type).map(({ type, status, reason, message }) => ({
    type,
    status,
    reason,
    message: message.replace(/pods "[^"]+"/, 'pods'),
  }));
}

/** All that a Deployment controller decides in a namespace, without uids, times and the values of hashes. */
export async function deploymentSnapshot(space: Space) {
  const [owners, sets] = await Promise.all([space.list(deployments), space.list(replicaSets)]);
  for (const { metadata, status } of [...owners, ...sets]) {
    const isRefused = status.conditions?.some(({ reason }) => reason === 'ReplicaSetCreateError');
    if (status.observedGeneration !== metadata.generation && !isRefused)
      throw new Error(`${metadata.name} is not observed.`);
  }
  const text = JSON.stringify({
    deployments: owners.map(({ metadata: { name, annotations, finalizers }, spec, status }) => ({
      name,
      annotations,
      finalizers,
      spec,
      status: { ...status, conditions: conditionsOf(status) },
    })),
    sets: sets.map((set) => ({
      tag: tagOf(set),
      name: set.metadata.name,
      labels: set.metadata.labels,
      annotations: set.metadata.annotations,
      owners: set.metadata.ownerReferences?.map((reference) => ({ ...reference, uid: undefined })),
      spec: set.spec,
      available: set.status.availableReplicas ?? 0,
    })),
  });
  const hashes = sets.flatMap((set) => {
    const hash = set.metadata.labels['pod-template-hash'];
    return hash ? [[hash, `<${tagOf(set)}>`]] : [];
  });
  const snapshot = JSON.parse(
    hashes
      .reduce((result, [hash, standIn]) => result.replaceAll(hash, standIn), text)
      .replaceAll(/\\"web-\w{8,10}\\"/g, '<not created>'),
  );
  const orderOf = ({ name, tag, annotations, labels }) =>
    `${tag} ${name} ${labels.app} ${annotations?.['deployment.kubernetes.io/revision']}`;
  return { ...snapshot, sets: sortedBy(snapshot.sets, orderOf) };
}
