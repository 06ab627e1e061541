// Where a stack is written. Pi reads its settings only when a session starts, so they are read afresh here.
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import {
  CONFIG_DIR_NAME,
  type ExtensionAPI,
  type ExtensionContext,
  getAgentDir,
} from "@earendil-works/pi-coding-agent";
import { type Declaration, invalidStack, parseProcfile, readTextFile, type StartRequest } from "../engine/index.ts";
import { messageOf, unlessGone } from "../streams/errors.ts";
import { isObject, requestsIn } from "./stack-setting.ts";

const PROJECT_SETTINGS = `${CONFIG_DIR_NAME}/settings.json`;
const PROCFILES = ["Procfile.dev", "Procfile"];

type SettingsFile = { backgroundBash?: { stack?: unknown } };

async function readSettingsFile(path: string): Promise<SettingsFile> {
  const text = await readTextFile(path);
  try {
    const settings = JSON.parse(text?.trim() ? text : "{}");
    if (isObject(settings) && isObject(settings.backgroundBash ?? {})) return settings;
  } catch (error) {
    throw new Error(`${path} is not valid JSON: ${messageOf(error)}`);
  }
  throw new Error(`${path}, and backgroundBash in it, must be objects.`);
}

function declaredIn(source: string, settings: SettingsFile): Declaration {
  try {
    return { source, requests: requestsIn(settings.backgroundBash?.stack ?? {}), remarks: [] };
  } catch (error) {
    throw invalidStack(source, messageOf(error));
  }
}

/** As JSON, with the indent, line ends and byte order mark of `earlier`. */
function inStyleOf(earlier: string, value: unknown): string {
  const json = `${JSON.stringify(value, null, /^[ \t]+(?=")/m.exec(earlier)?.[0] ?? 2)}\n`;
  return (
    (earlier.startsWith("\ufeff") ? "\ufeff" : "") + (earlier.includes("\r\n") ? json.replaceAll("\n", "\r\n") : json)
  );
}

export class StackFiles {
  readonly #pi: ExtensionAPI;
  readonly #ctx: ExtensionContext;

  constructor(pi: ExtensionAPI, ctx: ExtensionContext) {
    this.#pi = pi;
    this.#ctx = ctx;
  }

  /** The setting's entries, the project's over the global ones, or else the Procfile's. */
  async read(): Promise<Declaration | undefined> {
    const [{ cwd }, isTrusted] = [this.#ctx, this.#ctx.isProjectTrusted()];
    const globalPath = join(getAgentDir(), "settings.json");
    const onDisk = [
      declaredIn(globalPath, await readSettingsFile(globalPath)),
      ...(isTrusted ? [await this.#inProject()] : []),
    ];
    // An SDK host may keep its settings in memory. Where a person edits the files, Pi's copy of them may be stale.
    const usesFiles = this.#ctx.hasUI || onDisk.some(({ requests }) => requests.length > 0);
    const all = usesFiles ? onDisk : [declaredIn("Pi's settings", this.#pi.getSettings() as SettingsFile)];
    const layers = all.filter(({ requests }) => requests.length > 0);
    if (layers.length > 0) {
      const byName = new Map(layers.flatMap(({ requests }) => requests.map((request) => [request.name, request])));
      return { source: layers.map(({ source }) => source).join(" and "), requests: [...byName.values()], remarks: [] };
    }
    for (const name of isTrusted ? PROCFILES : []) {
      const procfile = parseProcfile(name, (await readTextFile(join(cwd, name))) ?? "");
      if (procfile.requests.length + procfile.remarks.length > 0) return procfile;
    }
    return undefined;
  }

  /** What the project's own settings have. */
  async #inProject(): Promise<Declaration> {
    return declaredIn(PROJECT_SETTINGS, await readSettingsFile(join(this.#ctx.cwd, PROJECT_SETTINGS)));
  }

  /** The Procfile's lines, if it is the stack. Any entry in the settings would hide them. */
  async #inProcfile(): Promise<readonly StartRequest[]> {
    const current = await this.read();
    return current && PROCFILES.includes(current.source) ? current.requests : [];
  }

  /** What the project's settings will have after a save, besides the entries that are saved. */
  async saved(): Promise<Declaration> {
    const own = await this.#inProject();
    return { ...own, requests: [...(await this.#inProcfile()), ...own.requests] };
  }

  /** Adds these entries to the project's settings, in place of any that have their names. */
  async save(entries: ReadonlyMap<string, StartRequest>): Promise<void> {
    const path = join(this.#ctx.cwd, PROJECT_SETTINGS);
    const settings = await readSettingsFile(path);
    const earlier = (await readFile(path, "utf8").catch(unlessGone)) ?? "";
    const lines = (await this.#inProcfile()).map(({ name, command, server, ...options }) => [
      name,
      { command, ...(server && { server }), ...options },
    ]);
    const stack = {
      ...Object.fromEntries(lines),
      ...(settings.backgroundBash?.stack as object),
      ...Object.fromEntries(entries),
    };
    requestsIn(stack); // nothing is written that could not be read again
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, inStyleOf(earlier, { ...settings, backgroundBash: { ...settings.backgroundBash, stack } }));
  }
}
