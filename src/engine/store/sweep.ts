import { lstat, readdir, rm, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { pidExists } from "../../process/pid.ts";
import { isGone, type LogError, unlessGone, unlessHeld } from "../../streams/errors.ts";
import { FOLLOW_SUFFIX, OWNER_FILE, ownersOf } from "./folders.ts";
import { JOURNAL_FILE, KILLS_FOLDER, REMEMBERED_MS, SERVICES_FOLDER } from "./journal/format.ts";
import { filesOfLog, logNameOf } from "./log-files.ts";
import { PORTS_FOLDER } from "./ports.ts";
import {
  followedIds,
  logPathOf,
  namesIn,
  poolFolder,
  poolIds,
  readFollowRecord,
  readTaskRecord,
  recordPath,
  sessionFolders,
} from "./records.ts";

const KEEP_MS = 7 * 24 * 3600 * 1000;
const SERVICES_FILE = /^[\da-f]{32}(\.v1\.jsonl|-[\da-f]{32}\.v2\.json)(\.\d+\.tmp)?$/;
const PORT_CLAIM = /^\d+\.v1$/;
const REQUEST = /^[\da-f]{16}(\.[\da-f]{8}\..+)?$/;

const isOld = (time: number | undefined, keepMs = KEEP_MS): boolean => time !== undefined && Date.now() - time > keepMs;
const modifiedAt = async (path: string): Promise<number | undefined> => (await lstat(path).catch(unlessGone))?.mtimeMs;

async function removeLog(path: string): Promise<void> {
  for (const file of filesOfLog(path)) await rm(file, { recursive: true, force: true });
}

const hasLiveOwner = (folder: string): boolean => ownersOf(folder).length > 0;

interface Follower {
  readonly path: string;
  /** It was told of the end over 7 days ago, and its Pi is not running. */
  readonly isDone: boolean;
}

/** Removes what is ours and over 7 days old. Whatever it cannot read or account for, it leaves. */
class Sweep {
  readonly #root: string;
  readonly #logError: LogError;
  readonly #signal: AbortSignal | undefined;
  readonly #followers = new Map<string, Follower[]>();
  /** The logs, without `.gz`, that a detached task still needs. */
  readonly #kept = new Set<string>();
  #hasUnreadFollower = false;

  constructor(root: string, logError: LogError, signal?: AbortSignal) {
    this.#signal = signal;
    this.#root = root;
    this.#logError = logError;
  }

  async run(): Promise<void> {
    const folders = await sessionFolders(this.#root);
    // Taken first, since removing a file makes its folder look new.
    const old = new Set<string>();
    await this.#each(folders, async (folder) => void (isOld(await modifiedAt(folder)) && old.add(folder)));
    await this.#each(folders, (folder) => this.#readFollowers(folder));
    await this.#each(await poolIds(this.#root), (poolId) => this.#sweepDetached(poolId));
    await this.#each(folders, (folder) => this.#sweepFolder(folder, old.has(folder)));
    await this.#sweepShared(SERVICES_FOLDER, SERVICES_FILE, REMEMBERED_MS);
    await this.#sweepShared(PORTS_FOLDER, PORT_CLAIM, REMEMBERED_MS);
    await this.#sweepShared(KILLS_FOLDER, REQUEST, KEEP_MS);
  }

  /** Once aborted it does nothing, so no later step acts on an earlier one's incomplete findings. */
  async #each(names: readonly string[], work: (name: string) => Promise<void>): Promise<void> {
    for (const name of names) {
      if (this.#signal?.aborted) return;
      await work(name).catch((error) => void (isGone(error) || this.#logError("sweep", error)));
    }
  }

  async #readFollowers(folder: string): Promise<void> {
    for (const id of await followedIds(folder)) {
      this.#kept.add(join(folder, `${id}.log`));
      const follow = await readFollowRecord(folder, id).catch(() => {
        this.#hasUnreadFollower = true;
      });
      if (!follow) continue;
      const isDone = isOld(follow.bookmark.toldAt) && !hasLiveOwner(folder);
      const others = this.#followers.get(follow.poolId) ?? [];
      this.#followers.set(follow.poolId, [...others, { path: join(folder, id + FOLLOW_SUFFIX), isDone }]);
    }
  }

  async #sweepDetached(poolId: string): Promise<void> {
    const record = await readTaskRecord(this.#root, poolId);
    if (!record) return;
    const folder = poolFolder(this.#root, poolId);
    const log = logPathOf(this.#root, record);
    const followers = this.#followers.get(poolId) ?? [];
    const links = ["code", "reason"].map((name) => join(folder, name));
    // With no follower left, nobody is waiting to be told.
    const isReported = followers.length > 0 || (await Promise.all(links.map(modifiedAt))).some((at) => isOld(at));
    const writtenAt = await modifiedAt(log);
    const isStillWritten = writtenAt !== undefined && !isOld(writtenAt) && pidExists(record.pid);
    this.#kept.add(log);
    if (!isReported || isStillWritten || this.#hasUnreadFollower || !followers.every(({ isDone }) => isDone)) return;
    // The record goes before the end's links, or another Pi could read the task as lost.
    for (const { path } of followers) await rm(path, { force: true });
    await removeLog(log);
    for (const path of [recordPath(this.#root, poolId), ...links]) await rm(path, { force: true });
    await rmdir(folder);
  }

  async #sweepShared(name: string, ours: RegExp, keepMs: number): Promise<void> {
    const folder = join(this.#root, name);
    const files = (await namesIn(folder)).filter((file) => ours.test(file));
    await this.#each(files, async (file) => {
      if (isOld(await modifiedAt(join(folder, file)), keepMs)) await rm(join(folder, file), { force: true });
    });
  }

  async #sweepFolder(folder: string, wasOld: boolean): Promise<void> {
    if (hasLiveOwner(folder)) return;
    let emptied = wasOld;
    for (const entry of await readdir(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name);
      const logName = logNameOf(entry.name);
      const log = logName && join(folder, logName);
      if (!entry.isFile() || !(log ? !this.#kept.has(log) : entry.name === JOURNAL_FILE)) continue;
      if (!isOld(await modifiedAt(path))) continue;
      // A log's files go together, once the last of them is old.
      const ages = await Promise.all((log ? filesOfLog(log) : []).map(modifiedAt));
      if (ages.some((at) => at !== undefined && !isOld(at))) continue;
      await Promise.all([log && removeLog(log), rm(path, { force: true })]).catch(unlessHeld);
      emptied = true;
    }
    if (!emptied || (await readdir(folder)).some((name) => name !== OWNER_FILE) || hasLiveOwner(folder)) return;
    await rm(join(folder, OWNER_FILE), { force: true });
    await rmdir(folder);
  }
}

export const sweep = (root: string, logError: LogError, signal?: AbortSignal): Promise<void> =>
  new Sweep(root, logError, signal).run();
