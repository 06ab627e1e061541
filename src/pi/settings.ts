import { type Static, Type } from "typebox";
import { Value } from "typebox/value";
import { messageOf } from "../streams/errors.ts";
import { LONGEST_TIMER_SECONDS } from "../streams/timer-limit.ts";
import { lettersOf } from "../tools/calls/arguments.ts";
import { isObject, requestsIn, StackSetting } from "./stack-setting.ts";

const KEY = "(?:[a-z0-9`=\\[\\]\\\\;',./-]|f[1-9]|f1[0-2]|space|tab|enter|insert|delete|home|end|up|down|left|right)";

const seconds = (fallback: number, description: string) =>
  Type.Number({ minimum: 0, maximum: LONGEST_TIMER_SECONDS, default: fallback, description });
const count = (fallback: number, minimum: number, maximum: number, description: string) =>
  Type.Integer({ minimum, maximum, default: fallback, description });

/** The `backgroundBash` object of Pi's settings.json. `npm run schema` writes settings.schema.json from it. */
export const SettingsSchema = Type.Object({
  promoteAfterSeconds: seconds(120, "A foreground command moves to the background after this long. 0 is off."),
  killGraceSeconds: seconds(3, "The time between SIGTERM and SIGKILL."),
  logLimitBytes: count(100 * 2 ** 20, 0, 2 ** 47, "At this size a service's log rolls, and a job is killed. 0 is off."),
  memoryLimitBytes: count(0, 0, 2 ** 47, "A command whose processes together hold more memory is killed. 0 is off."),
  defaultTimeoutSeconds: seconds(0, "The deadline of a job that was given no timeout. 0 is none."),
  maxTasks: count(64, 1, 100_000, "How many tasks may run at once."),
  noticeLines: count(20, 0, 2000, "The most last lines in a notice."),
  noticeBytes: count(4096, 0, 15_000, "The most output bytes in a notice. 0 keeps all output out of notices."),
  headlessWaitSeconds: seconds(600, "How long print and JSON modes wait for a job."),
  shortcut: Type.String({
    pattern: `^(?:(?:(?:ctrl|shift|alt|super)\\+)+${KEY}|f[1-9]|f1[0-2])$`,
    default: "ctrl+shift+b",
    description: "The key that moves foreground commands to the background.",
  }),
  promoteOnMessage: Type.Boolean({ default: true, description: "A steering message promotes a long command." }),
  widgetRows: count(3, 0, 100, "Rows in the task widget. 0 is off."),
  bell: Type.Boolean({ default: true, description: "The terminal rings when a task that you started ends." }),
  replaceBashOf: Type.Array(Type.String({ minLength: 1 }), {
    default: [],
    description: "The extensions whose bash tool may be replaced, by package name, file name or path.",
  }),
  onSessionSwitch: Type.Union([Type.Literal("ask"), Type.Literal("keep"), Type.Literal("stop")], {
    default: "ask",
    description: 'What /new, /resume and /fork do with running services. Outside the terminal UI, "ask" stops them.',
  }),
  allowInput: Type.Union([Type.Boolean(), Type.Literal("ask")], {
    default: true,
    description: 'Whether the model may type into tasks and restart them. "ask" has you confirm each time.',
  }),
  stack: StackSetting,
});
export type Settings = Static<typeof SettingsSchema>;
type Key = keyof Settings;

interface Described {
  readonly default: unknown;
  readonly type?: string;
  readonly minimum?: number;
  readonly maximum?: number;
}

const OVERRIDES: readonly { variable: string; key: Key; perUnit: number }[] = [
  { variable: "PI_BG_BASH_PROMOTE_MS", key: "promoteAfterSeconds", perUnit: 1000 },
  { variable: "PI_BG_BASH_GRACE_MS", key: "killGraceSeconds", perUnit: 1000 },
  { variable: "PI_BG_BASH_LOG_LIMIT_BYTES", key: "logLimitBytes", perUnit: 1 },
];
const KEYS = Object.keys(SettingsSchema.properties) as Key[];
const described = (key: Key): Described => SettingsSchema.properties[key] as unknown as Described;
const resembles = (a: string, b: string): boolean => lettersOf(a) === lettersOf(b);
const normalised = (value: unknown): unknown =>
  typeof value === "string" ? value.toLowerCase().replaceAll(" ", "") : value;

function allowed(key: Key): string {
  const { type, minimum, maximum } = described(key);
  if (minimum !== undefined) return `a ${type === "integer" ? "whole " : ""}number from ${minimum} to ${maximum}`;
  if (type === "array") return "a list of extensions' names";
  if (key === "onSessionSwitch") return '"ask", "keep" or "stop"';
  if (type === "string") return 'a key such as "ctrl+shift+b"';
  return type === "boolean" ? "true or false" : 'true, false or "ask"';
}

/** Whoever wrote something like `allowInput` meant to restrict typing, so a slip must not allow it. */
function isInputSettingUnclear(holder: unknown, path = ""): boolean {
  return Object.entries(holder ?? {}).some(([key, value]) => {
    if (!path && resembles(key, "backgroundBash")) return isInputSettingUnclear(value, `${key}.`);
    const isValid =
      path === "backgroundBash." &&
      key === "allowInput" &&
      Value.Check(SettingsSchema.properties.allowInput, normalised(value));
    return /^(backgroundbash)?allowinputs?$/.test(lettersOf(key)) && !isValid;
  });
}

/** The settings in force, and a warning for each value that was passed over. */
export function readSettings(piSettings: object, env: NodeJS.ProcessEnv): { settings: Settings; warnings: string[] } {
  const settings: Record<string, unknown> = Object.fromEntries(KEYS.map((key) => [key, described(key).default]));
  const warnings: string[] = [];
  const accept = (key: Key, value: unknown): boolean => {
    const isValid = Value.Check(SettingsSchema.properties[key], value);
    if (isValid) settings[key] = value;
    return isValid;
  };

  const { backgroundBash: given = {}, ...others } = piSettings as { backgroundBash?: unknown };
  const misspelt = Object.keys(others).find((key) => resembles(key, "backgroundBash"));
  if (misspelt) warnings.push(`The setting ${misspelt} is ignored: it is spelt backgroundBash.`);
  if (!isObject(given)) warnings.push("The setting backgroundBash must be an object. The defaults apply.");

  /** Where the first warning about `allowInput`, or a name like it, stands. */
  let inputWarningAt: number | undefined;
  for (const [name, value] of Object.entries(isObject(given) ? given : {})) {
    const at = warnings.length;
    const key = KEYS.find((known) => resembles(known, name));
    if (key !== name) {
      const hint = key ? `it is spelt ${key}` : `the settings are ${KEYS.join(", ")}`;
      warnings.push(`backgroundBash.${JSON.stringify(name).slice(1, -1)} is ignored: ${hint}.`);
    } else if (key === "stack") {
      // It is read afresh at each use. This is only an early warning.
      try {
        requestsIn(value);
      } catch (error) {
        warnings.push(`backgroundBash.stack is invalid. ${messageOf(error)}`);
      }
    } else if (!accept(key, normalised(value))) {
      const [got, fallback] = [value, settings[key]].map((shown) => JSON.stringify(shown).slice(0, 60));
      const instead = key === "allowInput" ? "" : ` The default, ${fallback}, applies.`;
      warnings.push(`backgroundBash.${key} must be ${allowed(key)}, not ${got}.${instead}`);
    }
    if (warnings.length > at && lettersOf(name).includes("allowinput")) inputWarningAt ??= at;
  }
  if (isInputSettingUnclear(piSettings)) {
    settings.allowInput = false;
    const at = inputWarningAt ?? warnings.length;
    const about =
      warnings[at] ?? 'The setting backgroundBash.allowInput must be spelt so, and be true, false or "ask".';
    warnings[at] = `${about} Typing into tasks is refused meanwhile.`;
  }
  for (const { variable, key, perUnit } of OVERRIDES) {
    const text = env[variable]?.trim();
    if (text && !accept(key, Number(text) / perUnit)) {
      const most = (described(key).maximum ?? 0) * perUnit;
      warnings.push(`${variable} must be a number from 0 to ${most}, not ${JSON.stringify(text)}. It is ignored.`);
    }
  }
  return { settings: settings as Settings, warnings };
}
