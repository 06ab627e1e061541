// The shape of the setting `stack`. Loaded at start-up, so nothing here imports the streams.
import { Type } from "typebox";
import { Value } from "typebox/value";
import type { StartRequest } from "../engine/index.ts";
import { messageOf } from "../streams/errors.ts";
import { prepareArguments } from "../tools/calls/arguments.ts";
import { TOOLS } from "../tools/definitions.ts";

const flag = (description: string) => Type.Optional(Type.Boolean({ description }));

const Entry = Type.Object(
  {
    ...TOOLS.bash.parameters.properties,
    service: flag("It stays up with nothing to wait for, as a worker does"),
    ownPort: flag("Give it a port in PORT, whatever ready says"),
    envFile: Type.Optional(Type.String({ description: "A file of variables such as .env, relative to cwd" })),
  },
  { additionalProperties: false },
);
const KEYS = Object.keys(Entry.properties);

export const StackSetting = Type.Record(Type.String(), Entry, {
  default: {},
  description: "What /bg up starts: each name with the arguments of bash.",
});

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const shown = (value: unknown): string => JSON.stringify(value).slice(0, 80);

function requestOf(name: string, entry: unknown): StartRequest {
  if (!isObject(entry)) throw new Error(`It must be an object with a command, not ${shown(entry)}.`);
  const unknown = Object.keys(entry).find((key) => !KEYS.includes(key));
  if (unknown !== undefined) throw new Error(`Unknown key ${shown(unknown)}. The keys are ${KEYS.join(", ")}.`);
  if ((entry.name ?? name) !== name) throw new Error(`It has a second name, ${shown(entry.name)}.`);
  // What bash takes loosely, such as a port as a number, an entry does too.
  const isOfBash = ([key]: [string, unknown]): boolean => key in TOOLS.bash.parameters.properties;
  const ofBash = prepareArguments("bash", Object.fromEntries(Object.entries(entry).filter(isOfBash)));
  const others = Object.fromEntries(Object.entries(entry).filter((pair) => !isOfBash(pair)));
  const request: Record<string, unknown> = { ...ofBash, ...others, name };
  for (const [key, schema] of Object.entries(Entry.properties)) {
    const type = (schema as { type?: string }).type?.replace("array", "list of names");
    if (key in request && !Value.Check(schema, request[key]))
      throw new Error(`${key} must be a ${type}, not ${shown(entry[key])}.`);
  }
  return request as unknown as StartRequest;
}

/** Throws, naming the entry and the cause, if the setting has the wrong shape. */
export function requestsIn(setting: unknown): StartRequest[] {
  if (!isObject(setting)) throw new Error(`It must map names to the arguments of bash, and is ${shown(setting)}.`);
  return Object.entries(setting).map(([name, entry]) => {
    try {
      return requestOf(name, entry);
    } catch (error) {
      throw new Error(`Entry ${shown(name)}: ${messageOf(error)}`);
    }
  });
}
