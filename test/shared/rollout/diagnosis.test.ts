import { expect, it } from 'vitest';
import { findingsOn } from '../../../shared/rollout/diagnosis.ts';
import { storedPod } from '../../support/stored.ts';

const waiting = (reason: string, message?: string) => storedPod({ state: { waiting: { reason, message } } });

it.each([
  {
    cause: 'bad-image',
    message: 'rpc error: code = NotFound desc = failed to pull and unpack image "r.example/web:9": not found',
  },
  { cause: 'bad-image', message: 'reading manifest 9 in r.example/web: manifest unknown' },
  { cause: 'bad-image', message: 'Error response from daemon: manifest for web:9 not found' },
  {
    cause: 'bad-image',
    message: 'Back-off pulling image "web:9": ErrImagePull: rpc error: code = NotFound desc = web:9: not found',
  },
  { cause: 'pull-trouble', message: 'Back-off pulling image "web:9"' },
  { cause: 'pull-trouble', message: 'pull QPS exceeded' },
  { cause: 'pull-trouble', message: 'toomanyrequests: You have reached your pull rate limit' },
  { cause: 'pull-trouble', message: 'pull access denied, repository does not exist or may require authorization' },
  { cause: 'pull-trouble', message: 'dial tcp: lookup r.example: no such host' },
  {
    cause: 'pull-trouble',
    message:
      'rpc error: code = NotFound desc = failed to pull and unpack image "web:9": failed to extract layer: content digest sha256:ab: not found',
  },
  {
    cause: 'pull-trouble',
    message:
      'rpc error: code = NotFound desc = failed to pull and unpack image "web:9": no match for platform in manifest: not found',
  },
])('takes "$message" for $cause', ({ cause, message }) => {
  expect(findingsOn(waiting('ErrImagePull', message))).toMatchObject([{ cause }]);
});

it.each([
  {
    name: 'a missing volume source',
    pod: waiting('ContainerCreating'),
    event: 'MountVolume.SetUp failed for volume "c" : configmap "c" not found',
    cause: 'bad-config',
  },
  { name: 'a slow pull', pod: waiting('ContainerCreating'), event: 'Pulling image "web:9"', cause: 'starting' },
  {
    name: 'an eviction',
    pod: storedPod(
      { restartCount: 5, state: { terminated: { exitCode: 137 } } },
      { phase: 'Failed', reason: 'Evicted' },
    ),
    cause: 'unready',
  },
])('takes $name for $cause', ({ pod, event, cause }) => expect(findingsOn(pod, event)).toMatchObject([{ cause }]));

it('never quotes what a container printed', () => {
  const pod = storedPod({ restartCount: 1, state: { terminated: { exitCode: 2, message: 'PASSWORD=hunter2' } } });
  expect(findingsOn(pod)[0].line).toBe('pod web-1, container app: exited with code 2, 1 restart');
});
