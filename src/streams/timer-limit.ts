// Node's timers go no further. Loaded at start-up and by the Windows supervisor, so it imports nothing.

export const LONGEST_TIMER_MS = 2 ** 31 - 1;
export const LONGEST_TIMER_SECONDS = Math.floor(LONGEST_TIMER_MS / 1000);
