import { readFile, stat } from "node:fs/promises";
import { unlessGone } from "../../streams/errors.ts";

const MAX_BYTES = 2 ** 20;

/** The text of a file that a person wrote. `undefined` if there is none, as when `.env` is a Python environment's folder. */
export async function readTextFile(path: string): Promise<string | undefined> {
  const found = await stat(path).catch(unlessGone);
  if (!found?.isFile()) return undefined;
  if (found.size > MAX_BYTES) throw new Error(`${path} is over 1 MiB.`);
  const text = new TextDecoder().decode(await readFile(path));
  if (text.includes("\0")) throw new Error(`${path} is not UTF-8 text. Save it as UTF-8.`);
  return text.replace(/\r\n?/g, "\n");
}
