import { messageOf } from "../streams/errors.ts";
import { commandEnvironment } from "./command.ts";
import { type CommandText, isPosixLaunch, namesPowerShell } from "./provider-shells.ts";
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
