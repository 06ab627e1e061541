// The named services that have run in a project. Each has a file of its own, so Pis never rewrite each other's.
import { hash } from "node:crypto";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { type Infer, is, literal, optional, string, type } from "superstruct";
import { unlessGone } from "../../../streams/errors.ts";
import type { TaskSpec } from "../../task/spec.ts";
import { isInteractive } from "../../task/spec.ts";
import { makePrivateFolder, writeAtomically } from "../folders.ts";
import { Count, namesIn, StoredSpec } from "../records.ts";
import { parsed, REMEMBERED_MS, readEntries, SERVICES_FOLDER } from "./format.ts";

const VERSION = 2;
const MOST_REMEMBERED = 100;

/** One with no `spec` was forgotten. It outranks an older start in a version 1 file, which we only read. */
const Memory = type({
  version: literal(VERSION),
  at: Count,
  name: string(),
  spec: optional(StoredSpec),
  location: optional(string()),
});
type Memory = Omit<Infer<typeof Memory>, "version">;

/** A named command that is remembered, or is part of a stack. */
export interface Service {
  readonly name: string;
  readonly spec: TaskSpec;
  /** The provider's label, if it ran elsewhere. */
  readonly location?: string | undefined;
}

const hashed = (text: string): string => hash("sha256", text).slice(0, 32);
const pathOf = (root: string, project: string, name: string): string =>
  join(root, SERVICES_FOLDER, `${hashed(project)}-${hashed(name.toLowerCase())}.v${VERSION}.json`);

export function remember(root: string, project: string, memory: Memory): void {
  makePrivateFolder(join(root, SERVICES_FOLDER));
  writeAtomically(pathOf(root, project, memory.name), `${JSON.stringify({ version: VERSION, ...memory })}\n`);
}

async function readMemories(root: string, project: string): Promise<Memory[]> {
  const [folder, prefix] = [join(root, SERVICES_FOLDER), hashed(project)];
  const memories: Memory[] = (await readEntries(join(folder, `${prefix}.v1.jsonl`))).flatMap((entry) =>
    entry.type === "start" && entry.spec.name && !isInteractive(entry.spec) ? { ...entry, name: entry.spec.name } : [],
  );
  for (const file of await namesIn(folder)) {
    if (!file.startsWith(prefix) || !file.endsWith(`.v${VERSION}.json`)) continue;
    const found = parsed(new TextDecoder().decode(await readFile(join(folder, file)).catch(unlessGone)));
    if (is(found, Memory)) memories.push(found);
  }
  return memories;
}

/** The newest 100 services that came up in `project` in the last 30 days, oldest first. Any beyond those are deleted. */
export async function readServices(root: string, project: string, now: number): Promise<Service[]> {
  const byAge = (a: Memory, b: Memory): number => a.at - b.at;
  const recent = (await readMemories(root, project)).filter(({ at }) => now - at <= REMEMBERED_MS).sort(byAge);
  const newest = [...new Map(recent.map((memory) => [memory.name.toLowerCase(), memory])).values()].sort(byAge);
  const services = newest.flatMap(({ name, spec, location }) => (spec ? { name, spec, location } : []));
  for (const { name } of services.slice(0, -MOST_REMEMBERED)) await rm(pathOf(root, project, name), { force: true });
  return services.slice(-MOST_REMEMBERED);
}
