import type { Key } from './key.ts';
import type { Timer } from './key-rows.ts';
import type { TimerMessage } from './messages.ts';

/** No key can spin on its own timer: the delay queue holds every message for at least a second. */
const SHORTEST_WAIT_MS = 1;

/**
 * The timer that a row should have. An earlier one that is still to fire is kept, since waking early is harmless
 * and a deadline that moves with every step of a rollout would otherwise cost a write each time.
 */
export function timerFor(wantedAt: number, pending: Timer | undefined, now: number, newArming: string): Timer {
  if (pending && pending.dueAt > now && pending.dueAt <= wantedAt) {
    return { dueAt: pending.dueAt, arming: pending.arming };
  }
  return { dueAt: Math.ceil(Math.max(wantedAt, now + SHORTEST_WAIT_MS)), arming: newArming };
}

export const timerMessage = (key: Key, { dueAt, arming }: Timer, resentAt?: number): TimerMessage => ({
  v: 1,
  cause: 'timer',
  key,
  at: dueAt,
  arming,
  resentAt,
});
