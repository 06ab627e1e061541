// `/bg up`: starts this folder's stack or, if it has none, its remembered services.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Engine, inStartOrder, requestFor, type Service, serviceNamed, type Task } from "../../engine/index.ts";
import { messageOf } from "../../streams/errors.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { ranOn } from "../../wording/services.ts";
import { plural } from "../../wording/task.ts";
import { ownTask, startedWords } from "../parts/listing.ts";
import type { UiContext } from "../parts/view.ts";
import { askWhich } from "./checklist.ts";
import { tell } from "./dialogs.ts";
import { noStackWords, servicesNamed } from "./stack.ts";

/** A Procfile's lines all have the same options, which are said once. */
const isLikeProcfileLine = ({ spec }: Service): boolean =>
  Boolean(spec.service && spec.ownPort && spec.envFile === ".env");

/** The options whose names would mean little to the person. */
const OPTION_WORDS: Record<string, (value: unknown) => string> = {
  cwd: (folder) => `in ${folder}`,
  timeout: (seconds) => `for at most ${seconds} s`,
  waitFor: (text) => `ready once it prints "${text}"`,
  waitForRegex: (regex) => `ready once it prints /${regex}/`,
  ready: (where) => `ready at ${where}`,
  after: (names) => `after ${[names].flat().join(", ")}`,
  stdin: (kind) => (kind === "pty" ? "in a terminal" : "takes input"),
  detach: () => "outlives Pi",
  respawn: () => "restarts if it fails",
  service: () => "stays up",
  ownPort: () => "own PORT",
  envFile: (file) => `variables from ${file}`,
};

function lineOf(service: Service, project: string, isBrief: boolean): string {
  const unsaid = isBrief && { service: false, server: false, ownPort: false, envFile: "" };
  const { name: _name, command, ...options } = requestFor({ ...service.spec, ...unsaid }, project);
  const words = Object.entries(options).map(([key, value]) => OPTION_WORDS[key]?.(value) ?? key);
  const how = words.length > 0 ? ` (${oneLine(words.join(" · "), 400)})` : "";
  return `${service.name}: ${oneLine(command, 2000)}${how}${ranOn(service)}`;
}

/** Without the advice on a missing folder, which is for the model. */
const causeOf = (error: unknown): string =>
  oneLine(messageOf(error).replace(/\nCannot execute bash commands\..*/, ""), 400);

/** What `/bg up` has found. */
interface Offer {
  readonly all: readonly Service[];
  readonly remembered: readonly Service[];
  /** Those of `all` that it has put to the person. */
  readonly offered: readonly Service[];
}

/** Starts each in turn, and says what became of it. One that needs others is `waiting` until they are ready. */
async function startAll(
  engine: Engine,
  chosen: readonly Service[],
  { all, remembered, offered }: Offer,
): Promise<string[]> {
  // The question may have been open for a long time.
  const tasks = await engine.stacks.running(all);
  const notWaitedFor = new Set<string>();

  async function need(name: string): Promise<Task | undefined> {
    const service = serviceNamed(all, name);
    const task = service ? tasks.get(service) : (engine.tasks.holderOf(name) ?? (await engine.adopt(name, true)));
    if (task && !task.facts.isUnderOtherPi) return ownTask(engine, task);
    if (task && !(task.facts.isService && task.facts.hasRun))
      throw new Error(`It needs ${name}, which another Pi is still working on.`);
    if (task) return undefined;
    if (service && chosen.includes(service)) throw new Error(`It needs ${service.name}, which was not started.`);
    if (!service || offered.includes(service)) notWaitedFor.add(name);
    return undefined;
  }

  async function start(service: Service): Promise<string> {
    if (tasks.has(service)) return `${service.name} has been started meanwhile.`;
    const after = [];
    for (const name of service.spec.after ?? []) {
      const task = await need(name);
      if (task) after.push({ name, task: Promise.resolve(task) });
    }
    const place = remembered.includes(service) && { ranAt: { location: service.location } };
    const { task, launched } = engine.start(service.spec, { startedBy: "user", after, ...place });
    await launched;
    tasks.set(service, task);
    const started = startedWords(
      task,
      after.map(({ name }) => name),
    );
    const missing = engine.stacks
      .missingPorts(service, all)
      .map(({ name, variable }) => ` It gets no ${variable} from ${name}, which is not running in this session.`);
    return `${started}.${missing.join("")}`;
  }

  const lines: string[] = [];
  for (const service of chosen) {
    lines.push(await start(service).catch((error) => `${service.name} was not started. ${causeOf(error)}`));
  }
  const skipped = oneLine([...notWaitedFor].join(", "), 400);
  return skipped ? [...lines, `Not run, and so not waited for: ${skipped}.`] : lines;
}

export async function up(context: UiContext, ctx: ExtensionContext, rest: string): Promise<void> {
  const { engine } = context;
  const { stacks, project } = engine;
  const stack = await stacks.declared();
  const declared = stack?.entries ?? [];
  // Beside a stack, a remembered service starts only when it is named.
  const remembered = (await stacks.remembered()).filter(({ name }) => !serviceNamed(declared, name));
  const all = [...declared, ...remembered];
  const wanted = rest && all.length > 0 ? servicesNamed(all, rest, stack?.entries) : (stack?.entries ?? remembered);
  if (wanted.length === 0) return tell(ctx, [...(stack?.remarks ?? []), noStackWords(ctx)].join("\n"));

  const running = await stacks.running(all);
  const pending = stacks.pending(all, running);
  const asked = wanted.filter((entry) => (rest ? !running.has(entry) : pending.includes(entry)));
  const offered = inStartOrder(asked, [...pending, ...asked]);
  const already = [...running]
    .filter(([entry]) => inStartOrder(wanted, all).includes(entry))
    .map(([{ name }, task]) => (task.facts.isUnderOtherPi ? `${name} (under another Pi)` : name));
  const remarks = [
    ...(already.length > 0 ? [`Already running: ${already.join(", ")}.`] : []),
    ...(stack?.remarks ?? []),
  ];
  if (offered.length === 0) return tell(ctx, remarks.join("\n"));
  if (stack) await stacks.checkFolders(stack, offered);

  const isBrief = offered.every(isLikeProcfileLine);
  if (isBrief) remarks.unshift("Each gets its own PORT, and the variables in .env.");
  const items = offered.map((service) => lineOf(service, project, isBrief));
  const text = [...items, ...remarks].join("\n");
  if (!ctx.hasUI) return tell(ctx, `${text}\nWithout a UI, /bg up starts nothing.`);
  const isDeclared = stack && offered.every((entry) => declared.includes(entry));
  const title = (count: number): string =>
    isDeclared ? `Start ${plural(count, "task")} from ${stack.source}?` : `Start ${plural(count, "service")}?`;
  const ticks =
    ctx.mode === "tui"
      ? await askWhich(context, ctx, { title, items, remarks })
      : Array(items.length).fill(await ctx.ui.confirm(title(items.length), text));
  const chosen = offered.filter((_, index) => ticks[index]);
  if (chosen.length > 0) tell(ctx, (await startAll(engine, chosen, { all, remembered, offered })).join("\n"));
}
