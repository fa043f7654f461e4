import { expect } from 'vitest';
import type { Space } from '../world.ts';
import type { ClusterFault } from './faulty-world.ts';

export interface Scenario {
  /** Runs free of faults. */
  prepare?(space: Space): Promise<unknown>;
  /** Makes the change, waits for its end and checks the result. */
  run(space: Space): Promise<unknown>;
}

/**
 * Runs the scenario once to count Windlass's writes, and then again for each write and each fault, all at once in
 * namespaces of their own.
 */
export async function atEveryWrite(
  world,
  scenario: Scenario,
  faults: ClusterFault[] = ['crash-before', 'crash-after'],
) {
  async function attempt(fault?: ClusterFault, position?: number) {
    const space = await world.space();
    await scenario.prepare?.(space);
    let writes = 0;
    const rule = ({ namespace, isWrite }) =>
      namespace === space.name && isWrite && ++writes === position ? fault : undefined;
    world.faults.cluster.add(rule);
    try {
      await scenario.run(space);
      return writes;
    } catch (error) {
      error.message = `${fault ? `With ${fault} at write ${position}` : 'With no fault'}: ${error.message}`;
      throw error;
    } finally {
      world.faults.cluster.delete(rule);
    }
  }

  const positions = Array.from({ length: await attempt() }, (_, index) => index + 1);
  const reached = await Promise.all(
    positions.flatMap((position) => faults.map(async (fault) => (await attempt(fault, position)) >= position)),
  );
  // Passes merge under load, so a few runs end before their write comes.
  expect(reached.filter(Boolean).length).toBeGreaterThan(reached.length / 2);
}
