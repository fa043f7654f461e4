import { expect, it } from 'vitest';
import { slowStartBatches } from '../../../../shared/controllers/daemonset/write-pacing.ts';

it.each([
  { accepted: 0, sizes: [1, 2, 4, 3] },
  { accepted: 7, sizes: [8, 2] },
  { accepted: 50, sizes: [10] },
])('sends 10 creates as $sizes after $accepted accepted pods', ({ accepted, sizes }) => {
  const batches = slowStartBatches([...'abcdefghij'], accepted);
  expect([batches.map(({ length }) => length), batches.flat().join('')]).toEqual([sizes, 'abcdefghij']);
});
