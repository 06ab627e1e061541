import { isAlive, type Observer, type Sighting } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";
import { shapeOf } from "../wording/shape.ts";
import { addressOf, isHere, tableOf } from "./table.ts";

const jsonOf = (sighting: Sighting): object => ({
  ...shapeOf(sighting.task),
  command: oneLine(sighting.task.spec.command),
  address: addressOf(sighting),
  session_id: sighting.sessionId,
  folder: sighting.project,
});

/** This folder's first, then the running ones, then the oldest. */
function inOrder(sightings: readonly Sighting[]): Sighting[] {
  const ranked = sightings.map((sighting) => ({
    sighting,
    rank: (isHere(sighting) ? 0 : 2) + (isAlive(sighting.task.state) ? 0 : 1),
  }));
  return ranked
    .sort((a, b) => a.rank - b.rank || a.sighting.task.state.startedAt - b.sighting.task.state.startedAt)
    .map(({ sighting }) => sighting);
}

export async function list(observer: Observer, { all = false, json = false }): Promise<void> {
  const { sightings, problems } = await observer.survey(all);
  const shown = inOrder(sightings.filter(({ task }) => all || isAlive(task.state)));
  await Promise.allSettled(shown.map((sighting) => observer.findPorts(sighting)));
  for (const problem of problems) console.error(`Skipped: ${oneLine(problem, 500)}`);
  const none = all ? "No tasks." : "No running tasks. --all lists finished ones.";
  console.log(json ? JSON.stringify(shown.map(jsonOf), null, 2) : shown.length > 0 ? tableOf(shown) : none);
}
