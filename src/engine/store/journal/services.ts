// The newest start of each named service is copied to one short file for its project, so that no journal is searched.
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { unlessMissing } from "../../../streams/errors.ts";
import { isService, type TaskSpec } from "../../task/spec.ts";
import { makePrivateFolder, writeAtomically } from "../folders.ts";
import {
  type Entry,
  entriesIn,
  JOURNAL_VERSION,
  REMEMBERED_MS,
  readEntries,
  SERVICES_FOLDER,
  type StartEntry,
} from "./format.ts";

const MOST_REMEMBERED = 100;

/** A named service that has run in a project. */
export interface Service {
  readonly name: string;
  readonly spec: TaskSpec;
  /** The provider's label, if it ran elsewhere. */
  readonly location: string | undefined;
}

/** The version is in the name, so that one release never rewrites a later one's file. */
const servicesPath = (root: string, project: string): string =>
  join(root, SERVICES_FOLDER, `${hash("sha256", project).slice(0, 32)}.v${JOURNAL_VERSION}.jsonl`);

const keyOf = ({ spec }: StartEntry): string | undefined => spec.name?.toLowerCase();

const recentStarts = (entries: readonly Entry[], now: number): StartEntry[] =>
  entries.filter((entry) => entry.type === "start").filter(({ at }) => now - at <= REMEMBERED_MS);

export function rememberService(root: string, start: StartEntry): void {
  if (!start.spec.name || !isService(start.spec)) return;
  const path = servicesPath(root, start.project);
  const known = recentStarts(entriesIn(unlessMissing(() => readFileSync(path))), start.at);
  const kept = [...known.filter((other) => keyOf(other) !== keyOf(start)), start].slice(-MOST_REMEMBERED);
  makePrivateFolder(dirname(path));
  writeAtomically(path, kept.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
}

/** The services that were started in `project` in the last 30 days, oldest first. */
export async function readServices(root: string, project: string, now: number): Promise<Service[]> {
  return recentStarts(await readEntries(servicesPath(root, project)), now).flatMap(({ spec, location }) =>
    spec.name ? { name: spec.name, spec, location } : [],
  );
}

/** `wanted` and the services that they start after, each one behind those that it needs. */
export function inStartOrder(wanted: readonly Service[], among: readonly Service[]): Service[] {
  const seen = new Set<Service>();
  const withNeeds = (service: Service): Service[] => {
    if (seen.has(service)) return [];
    seen.add(service);
    const needs = (service.spec.after ?? []).flatMap((name) => serviceNamed(among, name) ?? []);
    return [...needs.flatMap(withNeeds), service];
  };
  return wanted.flatMap(withNeeds);
}

export const serviceNamed = (services: readonly Service[], name: string): Service | undefined =>
  services.find((service) => service.name.toLowerCase() === name.toLowerCase());
