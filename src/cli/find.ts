import { isAlive, type Observer, type Sighting } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { isHere, sessionTag, tableOf } from "./table.ts";

/** `key` is an id, a pool id or a name, perhaps after a session and a slash. */
function answersTo(sighting: Sighting, key: string): boolean {
  const { id, poolId, name } = sighting.task;
  const own = [id, id.replace(/^bg-/, ""), poolId, name].flatMap((word) => word?.toLowerCase() ?? []);
  const prefixes = ["", `${sessionTag(sighting)}/`, `${sighting.sessionId}/`];
  return prefixes.some((prefix) => own.some((word) => prefix.toLowerCase() + word === key));
}

const preferring = (sightings: Sighting[], isBetter: (sighting: Sighting) => boolean): Sighting[] =>
  sightings.some(isBetter) ? sightings.filter(isBetter) : sightings;

/** Of a folder's finished tasks with one name, the newest has taken the others' place. */
function withoutReplaced(sightings: Sighting[]): Sighting[] {
  const keyOf = ({ task, project }: Sighting): string =>
    task.name && !isAlive(task.state) ? `${task.name.toLowerCase()}|${project}` : task.log.nonce;
  const oldestFirst = sightings.toSorted((a, b) => a.task.state.startedAt - b.task.state.startedAt);
  return [...new Map(oldestFirst.map((sighting) => [keyOf(sighting), sighting])).values()];
}

/** The task that the person means: one of this folder before another's, and a running one before a finished one. */
export async function findSighting(observer: Observer, given: string, what = "task"): Promise<Sighting> {
  const key = given.trim().toLowerCase();
  const among = async (withClosed: boolean): Promise<Sighting[]> =>
    (await observer.survey(withClosed)).sightings.filter((sighting) => answersTo(sighting, key));
  const current = await among(false);
  // Closed sessions are many, and hold no running task. They are read only if they could hold the answer.
  const matches = current.some(({ task }) => isAlive(task.state)) ? current : await among(true);
  const isName = matches.every(({ task }) => task.name?.toLowerCase() === key);
  const likely = preferring(preferring(matches, isHere), ({ task }) => isAlive(task.state));
  const choices = isName ? withoutReplaced(likely) : preferring(likely, ({ isCurrent }) => isCurrent);
  const [only] = choices;
  if (!only) throw new Error(`No ${what} is called "${oneLine(given, 80)}". pi-bg ls --all lists them.`);
  if (choices.length === 1) return only;
  throw new Error(`"${oneLine(given, 80)}" is ambiguous. Give the first column of one of these:\n${tableOf(choices)}`);
}
