import { UNKNOWN_ARGUMENTS } from "../../wording/unknown-arguments.ts";
import { TOOLS, type ToolName } from "../definitions.ts";

// Runs before Pi's validation and before permission gates, so both see the arguments under their declared names.
// Loaded at start-up, so nothing here imports the streams.

interface Parameter {
  readonly type: string;
  readonly enum?: readonly string[];
}

type Given = readonly [name: string, value: unknown];

const same =
  (name: string) =>
  (value: unknown): Given => [name, value];
const terminal = (value: unknown): Given => ["stdin", String(value) === "false" ? "" : "pty"];
const ID_ALIASES = { taskid: same("id"), shellid: same("id"), bashid: same("id"), name: same("id") };
/** Other agents' names for our arguments, by their letters in lower case. */
const BASH_ALIASES = {
  runinbackground: same("background"),
  isbackground: same("background"),
  workdir: same("cwd"),
  workingdir: same("cwd"),
  workingdirectory: same("cwd"),
  directory: same("cwd"),
  dir: same("cwd"),
  cmd: same("command"),
  tty: terminal,
  pty: terminal,
  timeoutms: (value: unknown): Given => ["timeout", Number.isFinite(Number(value)) ? Number(value) / 1000 : value],
};
const HARMLESS = /^(description|reason|explanation|intent|justification)$/;

const shown = (value: unknown): string => JSON.stringify(value).slice(0, 60);
export const lettersOf = (key: string): string => key.toLowerCase().replace(/[^a-z]/g, "");
const isUnset = (value: unknown): boolean => !value || (Array.isArray(value) && value.every(isUnset));

/** The value as the tool takes it, or `undefined` if it means "unset". */
function checked(name: string, value: unknown, { type, enum: choices }: Parameter): unknown {
  if (choices) {
    const wanted = String(value).toLowerCase().replace(/^sig/, "");
    const index = choices.findIndex((option) => option.toLowerCase() === wanted);
    if (index < 0) throw new Error(`Invalid ${name} ${shown(value)}: use one of ${choices.slice(1).join(", ")}.`);
    return index === 0 ? undefined : choices[index];
  }
  if (type === "array") return [value].flat().filter(Boolean);
  if (typeof value === "object") throw new Error(`Invalid ${name} ${shown(value)}: it must be a ${type}.`);
  return name === "ready" ? String(value) : value;
}

/**
 * Pi's bash ignores unknown arguments. That is harmless for a `description`, but not for an `env`; and a `pattern`
 * that `bash_watch` ignored would clear the watch.
 */
function refuseIfMeaningful(tool: ToolName, key: string, names: readonly string[]): void {
  const letters = lettersOf(key);
  const advice = UNKNOWN_ARGUMENTS.find(([tools, spellings]) => tools.test(tool) && spellings.test(letters))?.[2];
  const resembles = names.some((name) => name.length > 4 && letters.includes(name.toLowerCase()));
  if (HARMLESS.test(letters) || !(advice || resembles || names.includes("id"))) return;
  throw new Error(
    `Unknown argument ${shown(key)}. ${advice ? `${advice} ` : ""}The arguments are ${names.join(", ")}.`,
  );
}

/** Some models fill in every optional argument, with `""`, 0, false or an empty list for "unset". */
export function prepareArguments(tool: ToolName, given: unknown): Record<string, unknown> {
  const { properties, required = [] } = TOOLS[tool].parameters as {
    properties: Record<string, unknown>;
    required?: string[];
  };
  const names = Object.keys(properties);
  const aliases: Record<string, (value: unknown) => Given> =
    tool === "bash" ? BASH_ALIASES : "id" in properties ? ID_ALIASES : {};
  const prepared: Record<string, unknown> = {};
  const sources = new Map<string, string>();
  for (const [key, raw] of Object.entries(given ?? {})) {
    if (raw === "" && required.includes(key)) prepared[key] ??= "";
    if (isUnset(raw) && !(required.includes(key) && (raw === 0 || raw === false))) continue;
    const letters = lettersOf(key);
    const declared = names.find((name) => name.toLowerCase() === letters);
    const [name, aliased] = declared
      ? [declared, raw]
      : Object.hasOwn(aliases, letters)
        ? (aliases[letters]?.(raw) ?? [])
        : [];
    if (!name) refuseIfMeaningful(tool, key, names);
    const value = name && aliased !== "" ? checked(name, aliased, properties[name] as Parameter) : undefined;
    if (!name || value === undefined) continue;
    if (sources.has(name) && String(prepared[name]) !== String(value)) {
      throw new Error(`${sources.get(name)} and ${key} cannot be combined: they disagree. Use ${name} alone.`);
    }
    prepared[name] = value;
    sources.set(name, key);
  }
  const missing = required.find((name) => !(name in prepared));
  if (missing) throw new Error(`${missing} is required: give a string.`);
  return prepared;
}
