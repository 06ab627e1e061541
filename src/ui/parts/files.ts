// Log files that are not ours: those that extensions have listed in /bg, and any that the person opens.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { checkName, type Engine, outsideFile, processWide, type Task } from "../../engine/index.ts";

const MAX_FILES = 200;

interface FileList {
  files: readonly Task[];
  lastNumber: number;
}

/** A list outlives `/reload`, as its session's engine does. */
const lists = processWide("listed-files/1", () => new WeakMap<Engine, FileList>());

export const listedFiles = (engine: Engine): readonly Task[] => lists.get(engine)?.files ?? [];

/** By id or name, in any letter case. */
export const listedFile = (engine: Engine, id: string): Task | undefined => engine.tasks.get(id, listedFiles(engine));

/** A path that is listed already keeps its id, and takes the new name. */
export async function listFile(engine: Engine, path: string, name?: string): Promise<Task> {
  if (name) checkName(name);
  const list = lists.get(engine) ?? { files: [], lastNumber: 0 };
  lists.set(engine, list);
  const others = (): Task[] => list.files.filter(({ log }) => log.path !== path);
  const id = list.files.find(({ log }) => log.path === path)?.id ?? `file-${++list.lastNumber}`;
  const file = await outsideFile(engine, id, path, name || basename(path));
  if (others().length >= MAX_FILES) throw new Error(`Too many files are listed: the limit is ${MAX_FILES}.`);
  list.files = [...others(), file];
  return file;
}

export function unlistFile(engine: Engine, { id, log }: Task): string {
  const list = lists.get(engine);
  if (list) list.files = list.files.filter((file) => file.log.path !== log.path);
  return `${id} is off the list. The file is as it was.`;
}

/** The file that the person has typed, if `text` is meant as one. It is shown, and not listed. */
export function typedFile(engine: Engine, text: string, cwd: string): Promise<Task> | undefined {
  const path = engine.pathAt(text.replace(/^(["'])(.*)\1$/, "$2").replace(/^@/, ""), cwd);
  const isMeant = existsSync(path) || /^\S*[/\\]\S*$|^\S+\.log$/.test(text);
  return isMeant ? outsideFile(engine, basename(path), path) : undefined;
}
