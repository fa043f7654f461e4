/** Each write in flight takes a connection, and a handshake costs more than the write. */
export const WRITES_IN_FLIGHT = 32;

/** 10 items go as 1, 2, 4 and 3. A template that admission refuses then costs one request, not one for each node. */
export function slowStartBatches<T>(items: T[]): T[][] {
  const batches: T[][] = [];
  for (let size = 1; size <= items.length; size *= 2) batches.push(items.slice(size - 1, 2 * size - 1));
  return batches;
}

/** The nodes after the given one come first. Admission may refuse one node's pod alone, which must not block the rest. */
export const startingAfter = (last: string, nodes: string[]): string[] => [
  ...nodes.filter((node) => node > last),
  ...nodes.filter((node) => node <= last),
];
