import { processWide } from "../process-wide.ts";
import type { Session } from "./session.ts";

/** The sessions that have loaded the streams, by Pi's session id. */
export const liveSessions: Map<string, Session> = processWide("sessions/1", () => new Map());
