// What earlier sessions have left in the folder that a session works in.
import type { Engine } from "../../engine.ts";
import type { PoolEntry } from "../pool.ts";
import { projectOf } from "../records.ts";
import { readServices, type Service } from "./services.ts";

export const isOfProject = ({ project }: Engine, { record }: PoolEntry): boolean => projectOf(record) === project;

/** Other sessions' detached tasks: running first, then newest. */
export const detachedHere = async (engine: Engine): Promise<PoolEntry[]> =>
  (await engine.pool()).entries.filter((entry) => isOfProject(engine, entry));

export const isNamed = ({ record }: PoolEntry, name: string): boolean =>
  record.spec.name?.toLowerCase() === name.trim().toLowerCase();

/** The remembered services, and those of them that run neither in this session nor among `detached`. */
export async function servicesHere(
  { root, project, clock, tasks }: Engine,
  detached: readonly PoolEntry[],
): Promise<{ all: Service[]; stopped: Service[] }> {
  const all = await readServices(root, project, clock.now());
  const runs = ({ name }: Service): boolean =>
    tasks.holderOf(name) !== undefined ||
    detached.some((entry) => entry.status.kind === "running" && isNamed(entry, name));
  return { all, stopped: all.filter((service) => !runs(service)) };
}
