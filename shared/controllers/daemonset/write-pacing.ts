/** Each write in flight takes a connection, and a handshake costs more than the write. */
export const WRITES_IN_FLIGHT = 32;

/**
 * 10 items go as 1, 2, 4 and 3. A template that admission refuses then costs one request, not one for each node.
 * Pods that it has already accepted count as batches sent: after 7 of those, 10 items go as 8 and 2.
 */
export function slowStartBatches<T>(items: T[], accepted = 0): T[][] {
  const batches: T[][] = [];
  for (let sent = 0; sent < items.length; sent += accepted + sent + 1)
    batches.push(items.slice(sent, 2 * sent + accepted + 1));
  return batches;
}

/** The nodes after the given one come first. Admission may refuse one node's pod alone, which must not block the rest. */
export const startingAfter = (last: string, nodes: string[]): string[] => [
  ...nodes.filter((node) => node > last),
  ...nodes.filter((node) => node <= last),
];
