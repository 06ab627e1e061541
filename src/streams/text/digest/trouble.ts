const HINT = /error|fail|fatal|panic|exception|traceback/i;
const TROUBLE = /(?<![\w/.-])(?:error|failed|fail|fatal|panic|traceback)(?![\w/-]|\.\w)|\w(?:Error|Exception):/i;
const PASSING = /^\s*(?:✓|✔|ok\b|PASS\b)|\b0 failed/;

/** Whether one cleaned line reports an error or a failure. */
export function isTrouble(line: string): boolean {
  return TROUBLE.test(line) && !PASSING.test(line);
}

/** A fast test of a whole passage: true whenever any of its lines is trouble. */
export function mayHoldTrouble(text: string): boolean {
  return HINT.test(text);
}
