import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { eventually } from './eventually.ts';
import { type Space, startWorld } from './world.ts';

const STEADY_MS = 500;

/** The same namespace in two clusters: one under Windlass, one under kube-controller-manager. */
export class Twins {
  constructor(
    readonly ours: Space,
    readonly theirs: Space,
    /** What is compared. It should throw while a controller has yet to answer a change. */
    private readonly snapshot: (space: Space) => Promise<unknown>,
  ) {}

  /** Does the same in both, and resolves to what they then agree on. */
  async step(change: (space: Space) => unknown) {
    await this.both(change);
    return this.agree();
  }

  both(action: (space: Space) => unknown) {
    return Promise.all([action(this.ours), action(this.theirs)]);
  }

  /** Waits until both show the same, and have stopped changing. */
  agree() {
    return eventually(async () => {
      const [ours, theirs] = await this.both(this.snapshot);
      expect(ours).toEqual(theirs);
      await sleep(STEADY_MS);
      expect(await this.both(this.snapshot)).toEqual([ours, theirs]);
      return ours;
    });
  }
}

/** Two sandboxes. The named controller is Windlass's in one and the built-in one in the other. */
export async function startPair(controller: string, snapshot: (space: Space) => Promise<unknown>) {
  const [ours, theirs] = await Promise.all([
    startWorld({ controllers: [controller] }),
    startWorld({ builtIns: [controller] }),
  ]);
  return {
    ours,
    theirs,
    async twins() {
      const space = await ours.space();
      return new Twins(space, await theirs.space(space.name), snapshot);
    },
    stop: () => Promise.all([ours.stop(), theirs.stop()]),
  };
}
