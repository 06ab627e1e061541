import { readFile, stat, writeFile } from "node:fs/promises";
import { unlessGone } from "../../../streams/errors.ts";
import { endRecordsIn } from "../end-records.ts";
import type { EndRecords } from "../system.ts";

/** Each value is a file of one line, since most users of Windows may not make symbolic links. */
export const endRecords: EndRecords = endRecordsIn({
  async read(path) {
    const text = await readFile(path, "utf8").catch(unlessGone);
    // Without its newline, it is still being written.
    return text?.endsWith("\n") ? { value: text.trimEnd(), at: (await stat(path)).mtimeMs } : undefined;
  },
  create: (path, value) => writeFile(path, `${value}\n`, { flag: "wx" }),
});
