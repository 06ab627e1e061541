import { messageOf } from "../streams/errors.ts";

export type Rest = typeof import("./rest.ts");

let rest: Promise<Rest> | undefined;

/** The bundle's files are named by their content, so an upgrade removes the one that this would load. */
export function loadRest(): Promise<Rest> {
  rest ??= import("./rest.ts").catch((error: unknown) => {
    throw new Error(`pi-bg-streams could not load. After an upgrade it needs /reload. ${messageOf(error)}`);
  });
  return rest;
}
