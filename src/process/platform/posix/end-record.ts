import { lstat, readlink, symlink } from "node:fs/promises";
import { unlessGone } from "../../../streams/errors.ts";
import { endRecordsIn } from "../end-records.ts";
import type { EndRecords } from "../system.ts";

/** Each value is the target of a symbolic link. */
export const endRecords: EndRecords = endRecordsIn({
  async read(path) {
    const value = await readlink(path).catch(unlessGone);
    return value === undefined ? undefined : { value, at: (await lstat(path)).mtimeMs };
  },
  create: (path, value) => symlink(value, path),
});
