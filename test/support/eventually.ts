import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = Number(process.env.WINDLASS_TEST_PATIENCE_SECONDS ?? 60) * 1000;

/** Repeats the check until it stops throwing. The time limit only keeps a failing test from hanging. */
export async function eventually<T>(check: () => T | Promise<T>, limitMs = PATIENCE_MS): Promise<T> {
  for (const giveUpAt = Date.now() + limitMs; ; await sleep(150)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > giveUpAt) throw error;
    }
  }
}

/** Fails if the check throws at any time in this long. */
export async function consistently(check: () => unknown, forMs: number) {
  for (const until = Date.now() + forMs; Date.now() < until; await sleep(200)) await check();
  await check();
}
