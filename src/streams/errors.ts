/** Reports an error that was handled by carrying on. */
export type LogError = (where: string, error: unknown) => void;

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | undefined)?.code;

/** The file or process does not exist. */
export const isGone = (error: unknown): boolean => ["ENOENT", "ENOTDIR", "ESRCH"].includes(codeOf(error) ?? "");

export const isDiskFull = (error: unknown): boolean => ["ENOSPC", "EDQUOT"].includes(codeOf(error) ?? "");

/** Windows refuses to rename, replace or delete a file that another process has open, unless that one allows it. */
export const isHeld = (error: unknown): boolean => ["EBUSY", "EPERM"].includes(codeOf(error) ?? "");

/** For `promise.catch`: leaves a file that another process holds open for a later sweep. */
export function unlessHeld(error: unknown): undefined {
  if (!isHeld(error)) throw error;
}

/** For `promise.catch`: gives `undefined` for what does not exist, and rethrows the rest. */
export function unlessGone(error: unknown): undefined {
  if (!isGone(error)) throw error;
}

/** As `unlessGone`, for a call that is synchronous. */
export function unlessMissing<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (isGone(error)) return undefined;
    throw error;
  }
}
