// `/bg up`: starts the services that are remembered for this folder.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Engine, inStartOrder, type Service, serviceNamed, type Task } from "../../engine/index.ts";
import { messageOf } from "../../streams/errors.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { argumentsOf, ranOn } from "../../wording/services.ts";
import { label, plural } from "../../wording/task.ts";
import type { UiContext } from "../parts/view.ts";
import { tell } from "./dialogs.ts";
import { splitTasks } from "./operands.ts";

const NONE = "No services are remembered for this folder. One that has a name is, for 30 days.";

function lineOf(service: Service, project: string): string {
  const { name, command, ...options } = argumentsOf(service, project);
  const words = Object.entries(options).map(([key, value]) => (value === true ? key : `${key} ${value}`));
  return `${name}: ${oneLine(service.spec.command, 400)} (${oneLine(words.join(" · "), 400)})${ranOn(service)}`;
}

function chosen(all: readonly Service[], rest: string): readonly Service[] {
  if (!rest) return all;
  return splitTasks(rest, (name) => serviceNamed(all, name) !== undefined).map((name) => {
    const service = serviceNamed(all, name);
    if (service) return service;
    throw new Error(
      `No service "${oneLine(name, 80)}" is remembered. These are: ${all.map((s) => s.name).join(", ")}.`,
    );
  });
}

/** Starts each in turn, and says what became of it. One that needs others is `waiting` until they are ready. */
async function startAll(engine: Engine, services: readonly Service[]): Promise<string[]> {
  const started = new Map<Service, Task>();
  async function need(name: string): Promise<Task | undefined> {
    const service = serviceNamed(services, name);
    if (service && !started.has(service)) throw new Error(`It needs ${service.name}, which was not started.`);
    return service ? started.get(service) : (engine.tasks.holderOf(name) ?? (await engine.adopt(name, true)));
  }
  async function start(service: Service): Promise<string> {
    const names = service.spec.after ?? [];
    const found = await Promise.all(names.map(need));
    const needs = found.filter((task) => task !== undefined);
    const after = needs.map((need) => ({ name: need.name ?? need.id, task: Promise.resolve(need) }));
    const { task, launched } = engine.start(service.spec, { startedBy: "user", after, ranAt: service });
    await launched;
    started.set(service, task);
    const unknown = names.filter((_, index) => !found[index]);
    const order = needs.length > 0 ? `, to run after ${needs.map(label).join(", ")}` : "";
    const skipped =
      unknown.length > 0 ? ` It does not wait for ${unknown.join(", ")}: no such service is remembered.` : "";
    return `Started ${label(task)}${order}.${skipped}`;
  }
  const lines: string[] = [];
  for (const service of services) {
    lines.push(
      await start(service).catch((error) => `${service.name} was not started. ${oneLine(messageOf(error), 400)}`),
    );
  }
  return lines;
}

export async function up(context: UiContext, ctx: ExtensionContext, rest: string): Promise<void> {
  const { engine } = context;
  const { all, stopped } = await engine.others.services((await engine.others.here()).tasks);
  if (all.length === 0) return tell(ctx, NONE);
  const wanted = chosen(all, rest);
  const toStart = inStartOrder(
    wanted.filter((service) => stopped.includes(service)),
    stopped,
  );
  if (toStart.length === 0) return tell(ctx, `Already running: ${wanted.map(({ name }) => name).join(", ")}.`);
  const lines = toStart.map((service) => lineOf(service, engine.project)).join("\n");
  if (!ctx.hasUI) return tell(ctx, `${lines}\nWithout a UI, /bg up starts nothing.`);
  if (!(await ctx.ui.confirm(`Start ${plural(toStart.length, "service")}?`, lines))) return;
  tell(ctx, (await startAll(engine, toStart)).join("\n"));
}
