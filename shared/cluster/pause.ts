import { setTimeout as sleep } from 'node:timers/promises';

/** Waits this long, or until the signal. */
export const pause = (ms: number, signal: AbortSignal): Promise<void> =>
  sleep(ms, undefined, { signal }).catch(() => undefined);
