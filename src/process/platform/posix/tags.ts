// Every process of a task inherits a variable, by which one that has detached itself can still be found.

const PREFIX = "PI_BG_TASK_";

/** The environment variable. A nested Pi's tasks carry both their own and the outer task's. */
export const tagOf = (nonce: string): string => `${PREFIX}${nonce}`;

export const withoutTags = (env: NodeJS.ProcessEnv): NodeJS.ProcessEnv =>
  Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith(PREFIX)));
