// Remembered services, as the arguments of `bash` that start them.
import { isAbsolute, relative } from "node:path";
import type { Service } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";

const MOST_LISTED = 10;
/** A longer command is left out, since the model might run one that was cut. */
const LINE_CHARACTERS = 600;

export function argumentsOf({ name, spec }: Service, project: string): Record<string, unknown> {
  const { command, cwd, ...options } = spec;
  const within = relative(project, cwd);
  const folder = within.startsWith("..") || isAbsolute(within) ? cwd : within;
  return { name, command, ...(folder && { cwd: folder }), ...options };
}

export const ranOn = ({ location }: Service): string => (location ? ` [ran on ${oneLine(location, 80)}]` : "");

/** For `bash_tasks`: the newest few. */
export function serviceLines(services: readonly Service[], project: string): string[] {
  if (services.length === 0) return [];
  const lineOf = (service: Service): string => {
    const line = JSON.stringify(argumentsOf(service, project));
    const tooLong = `${service.name}: too long to show. The user can start it with /bg up ${service.name}`;
    return (line.length > LINE_CHARACTERS ? tooLong : line) + ranOn(service);
  };
  const older = services.length - MOST_LISTED;
  return [
    "",
    "Remembered services, not running in this session (bash arguments):",
    ...services.slice(-MOST_LISTED).map(lineOf),
    ...(older > 0 ? [`+${older} older`] : []),
  ];
}
