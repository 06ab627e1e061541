import { messageOf } from "../streams/errors.ts";
import { commandEnvironment, UNATTENDED } from "./command.ts";
import {
  faultInProvider,
  isOptional,
  isText,
  MAX_PRIORITY,
  type Provider,
  type ProviderLaunch,
  type Providers,
  type Route,
  type ShellContext,
} from "./providers.ts";

/** A command in the two forms that a provider may get. */
interface CommandText {
  /** After our settings and the user's `shellCommandPrefix`. */
  readonly posix: string;
  /** Just as it was given, for any other kind of shell. */
  readonly plain: string;
}

const UNBUFFERED = "PYTHONUNBUFFERED";
const OTHER_SHELL = "(pwsh|powershell|cmd|fish|nu|t?csh|elvish|xonsh)(\\.exe)?";
const AS_PROGRAM = new RegExp(`(^|[\\\\/])${OTHER_SHELL}$`, "i");
/** As in `ssh host pwsh -NoLogo`. Without the option it could be a host's name. */
const AS_ARGUMENT = new RegExp(`(^|[\\\\/ "'])${OTHER_SHELL}["']? +(-|/[a-z] )`, "i");

/** The environment does not travel to another host, so it goes in the command's text. */
export function withPrelude(script: string, terminal: boolean): string {
  const unbuffered = `export ${UNBUFFERED}=\${${UNBUFFERED}-1}`;
  const unattended = Object.entries(UNATTENDED).map((pair) => pair.join("="));
  return terminal ? `${unbuffered}; ${script}` : `${unbuffered} ${unattended.join(" ")}; exec 2>&1; ${script}`;
}

const namesPowerShell = (providerId: string): boolean => /pwsh|powershell/i.test(providerId);

/** For the launch of a text from `withPrelude`. What follows the prelude is the command, which may name any shell. */
function isPosixLaunch({ file, args }: { file: string; args: readonly string[] }): boolean {
  const [beforeCommand = ""] = args.join(" ").split(UNBUFFERED, 1);
  return !AS_PROGRAM.test(file) && !AS_ARGUMENT.test(beforeCommand);
}

function faultInLaunch(launch: ProviderLaunch | null): string | undefined {
  if (launch instanceof Promise) {
    launch.catch(() => {});
    return "a promise, but it must answer at once";
  }
  if (!isText(launch?.file) || launch.file === "") return "no file to run";
  if (!Array.isArray(launch.args) || !launch.args.every(isText)) return "args that are not a list of strings";
  const types = { env: "object", control: "object", cwd: "string", initialStdin: "string", taskEnvironment: "string" };
  const wrong = Object.entries(types).find(([key, type]) => !isOptional(launch[key as keyof typeof types], type));
  if (wrong) return `${wrong[0]} of the wrong type (${wrong[1]} expected)`;
  const methods = ["sendSignal", "probe", "onTransportExit", "dispose"] as const;
  const method = methods.find((key) => !isOptional(launch.control?.[key], "function"));
  return method && `a control whose ${method} is not a function`;
}

function resolve(provider: Provider, ...request: Parameters<Provider["resolveShell"]>): ProviderLaunch | undefined {
  const launch = provider.resolveShell(...request);
  const fault = launch !== undefined && faultInLaunch(launch);
  if (fault) throw new Error(`resolveShell returned ${fault}`);
  return launch;
}

/** Only its answer shows which shell a provider uses, so one that turns out not to be POSIX is asked again. */
function launchBy(
  provider: Provider,
  text: CommandText,
  interactive: boolean,
  context: ShellContext,
): ProviderLaunch | undefined {
  if (!namesPowerShell(provider.id)) {
    const launch = resolve(provider, text.posix, interactive, context);
    if (!launch || isPosixLaunch(launch)) return launch;
    Promise.resolve(launch.control?.dispose?.()).catch(() => {}); // nothing ran under it
  }
  const launch = resolve(provider, text.plain, interactive, context);
  return launch && { ...launch, env: commandEnvironment(launch.env ?? process.env, interactive) };
}

/** The first provider's answer, or `undefined` if all pass and the command is local. Never a silent fallback. */
export function routeOf(
  providers: Providers,
  command: CommandText,
  interactive: boolean,
  context: ShellContext,
): Route | undefined {
  const rank = (provider: Provider): number => (faultInProvider(provider) ? MAX_PRIORITY : (provider.priority ?? 0));
  for (const provider of providers.all.toSorted((a, b) => rank(b) - rank(a))) {
    try {
      const malformed = faultInProvider(provider);
      if (malformed) throw new Error(malformed);
      const launch = launchBy(provider, command, interactive, context);
      if (launch === undefined) continue;
      const location = launch.taskEnvironment || provider.id;
      return { ...launch, location, spawn: provider.spawn, ptySpawn: provider.ptySpawn };
    } catch (error) {
      throw new Error(
        `Shell provider ${provider.id.slice(0, 80).replace(/\p{Cc}/gu, " ")} failed, so nothing was run: ${messageOf(error)}`,
      );
    }
  }
  return undefined;
}
