// A stack's entries and remembered services, as the arguments of `bash` that start them.
import { becomesReady, requestFor, type Service, type StartRequest } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";

/** In the system prompt of a project that has a stack. */
export const STACK_GUIDELINE = "This project has a stack of services. bash_tasks gives the bash calls that start it.";

const MOST_LISTED = 10;
/** A longer command is left out, since the model might run one that was cut. */
const LINE_CHARACTERS = 600;

/** Without the options that `bash` has no argument for. A stack's entry gets those back by its name. */
export function argumentsOf({ name, spec }: Service, project: string): StartRequest {
  const { service, ownPort: _port, envFile: _file, ...others } = spec;
  const needsBackground = service && !becomesReady(others);
  return { ...requestFor({ ...others, name }, project), ...(needsBackground && { background: true }) };
}

export const ranOn = ({ location }: Service): string => (location ? ` [ran on ${oneLine(location, 80)}]` : "");

function lineOf(service: Service, project: string): string {
  const line = JSON.stringify(argumentsOf(service, project));
  const tooLong = `${service.name}: too long to show. The user can start it with /bg up ${service.name}`;
  return (line.length > LINE_CHARACTERS ? tooLong : line) + ranOn(service);
}

/** For `bash_tasks`: the newest few. */
export function serviceLines(services: readonly Service[], project: string): string[] {
  if (services.length === 0) return [];
  const older = services.length - MOST_LISTED;
  return [
    "Remembered services, not running in this session (bash arguments):",
    ...services.slice(-MOST_LISTED).map((service) => lineOf(service, project)),
    ...(older > 0 ? [`+${older} older`] : []),
  ];
}

/** For `bash_tasks`: the part of the stack that is yet to be started. */
export function stackLines(source: string, pending: readonly Service[], project: string): string[] {
  if (pending.length === 0) return [];
  const extras = pending.some(({ spec }) => spec.ownPort || spec.envFile) ? "; PORT and .env are then set" : "";
  return [
    `The stack in ${source}, not running (bash arguments; use them as they are, in one response${extras}):`,
    ...pending.map((entry) => lineOf(entry, project)),
  ];
}

/** For a start that has an entry's name and goes without its `PORT` or env file. */
export const withheldWords = (withheld: readonly string[]): string | false =>
  withheld.length > 0 &&
  `It gets no ${oneLine(withheld.join(" or "), 200)}: its command or cwd differs from the stack's entry.`;
