import type { Change } from "../task/freshness.ts";
import { deletedAt, foldersOf, movedAt, type ProjectFiles } from "./project-files.ts";

/** How many runs in a row must have written a file, and nothing else ever, for it to count as their output. */
const RUNS_FOR_OUTPUT = { created: 1, untracked: 2, tracked: 3 };

/** What was going on when a file changed. */
export interface Circumstances {
  readonly by: Change["by"];
  /** A watcher was at work, and may have written it. */
  readonly run: "first" | "later" | undefined;
}

/**
 * Finds the changes among the differences of one task's project files. What a build writes is no change, even where git
 * does not ignore it, or no verdict would ever be fresh.
 */
export class FileHistory {
  #files: ProjectFiles | undefined;
  #readAt: number;
  /** By file, how many more times it must change during a run to count as output. A source never does. */
  readonly #runsToOutput = new Map<string, number>();
  /** Not tracked by git, and written by some program without the watcher's stirring, as a database is. */
  readonly #unwatched = new Set<string>();

  constructor(startedAt: number) {
    this.#readAt = startedAt;
  }

  ignore(path: string): void {
    this.#unwatched.add(path);
  }

  /** The changes since the last call. The files were read between the times `from` and `to`. */
  async changesIn(
    files: ProjectFiles,
    from: number,
    to: number,
    at: (time: number, path: string) => Circumstances,
  ): Promise<Change[]> {
    const [before, since] = [this.#files, this.#readAt];
    [this.#files, this.#readAt] = [files, from];
    const differing = [...files].filter(([path, { version, changedAt }]) =>
      before ? before.get(path)?.version !== version : changedAt > since && changedAt <= to,
    );
    // A file whose folder was renamed keeps its old times.
    let knownFolders: Set<string> | undefined;
    for (const [index, [path, stamp]] of differing.entries()) {
      if (!before || before.has(path) || stamp.changedAt >= since) continue;
      knownFolders ??= foldersOf(before.keys());
      differing[index] = [path, { ...stamp, changedAt: Math.max(stamp.changedAt, await movedAt(path, knownFolders)) }];
    }
    for (const [path, stamp] of before ?? []) {
      const changedAt = files.has(path) ? undefined : await deletedAt(path);
      if (changedAt !== undefined) differing.push([path, { ...stamp, changedAt }]);
    }
    return differing.flatMap(([path, { changedAt, isTracked }]) => {
      // A file server has a clock of its own. The kernel's is a few milliseconds behind ours.
      const time = changedAt >= since - 20 && changedAt <= to ? changedAt : to;
      const { by, run } = at(time, path);
      const isCreated = by === "other" && (run === "first" || !before?.has(path));
      const left =
        this.#runsToOutput.get(path) ?? RUNS_FOR_OUTPUT[isTracked ? "tracked" : isCreated ? "created" : "untracked"];
      if (by === "edit") this.#unwatched.delete(path);
      // While a command of the model's runs too, either may have written it, so that teaches nothing.
      this.#runsToOutput.set(path, run && by !== "edit" ? left - Number(by === "other") : Number.POSITIVE_INFINITY);
      if (this.#unwatched.has(path) || Number(this.#runsToOutput.get(path)) <= 0) return [];
      return { from: time, to: time, by, path, isDeleted: !files.has(path), mayBeData: !isTracked && by === "other" };
    });
  }
}
