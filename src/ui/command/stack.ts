// `/bg down`, `/bg save` and `/bg forget`, and what they share with `/bg up`.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { inStartOrder, type Service, serviceNamed, snapshot } from "../../engine/index.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { label } from "../../wording/task.ts";
import { killForChat } from "../parts/listing.ts";
import { markSeen } from "../parts/seen.ts";
import type { UiContext } from "../parts/view.ts";
import { tell } from "./dialogs.ts";
import { meansAll, splitTasks } from "./operands.ts";

const NONE_REMEMBERED = "No services are remembered for this folder.";
const UNTRUSTED = "Pi does not trust this project, so its settings and its Procfile are not read. /trust changes that.";

const namesOf = (services: readonly { name: string }[]): string => services.map(({ name }) => name).join(", ");

export const noStackWords = (ctx: ExtensionContext): string =>
  `${NONE_REMEMBERED} ${ctx.isProjectTrusted() ? "For a stack, write a Procfile, or start services and use /bg save." : UNTRUSTED}`;

/** Those of `services` that `line` names. The word `all` means `all`. */
export function servicesNamed(services: readonly Service[], line: string, all = services): readonly Service[] {
  const isName = (name: string): boolean => serviceNamed(services, name) !== undefined;
  const names = splitTasks(line, isName);
  if (meansAll(names, isName)) return all;
  const found = names.map((name) => {
    const service = serviceNamed(services, name);
    if (!service) throw new Error(`Unknown service "${oneLine(name, 80)}". These are: ${namesOf(services)}.`);
    return service;
  });
  return [...new Set(found)];
}

/** One at a time, so that each can still use what it came after while it shuts down. */
export async function down({ engine }: UiContext, ctx: ExtensionContext, rest: string): Promise<void> {
  if (rest) throw new Error("/bg down takes no name: it stops the whole stack. /bg kill stops single tasks.");
  if (!ctx.hasUI) return tell(ctx, "Without a UI, /bg kills nothing.");
  const entries = (await engine.stacks.declared())?.entries ?? (await engine.stacks.remembered());
  const running = await engine.stacks.running(entries);
  const lines: string[] = [];
  for (const entry of inStartOrder(entries, entries).reverse()) {
    const task = running.get(entry);
    if (task?.facts.isUnderOtherPi) lines.push(`${entry.name} runs under another Pi, and is left to it.`);
    else if (task) lines.push(await killForChat(engine, task));
  }
  // A service that had crashed is now down on purpose.
  for (const task of engine.tasks.forUser) if (task.name && serviceNamed(entries, task.name)) markSeen(task);
  tell(ctx, lines.join("\n") || "Nothing of the stack is running.");
}

export async function save({ engine, stackFiles }: UiContext, ctx: ExtensionContext, rest: string): Promise<void> {
  if (rest) throw new Error("/bg save takes no name: it saves every running service.");
  if (!ctx.isProjectTrusted()) throw new Error(`Nothing was saved. ${UNTRUSTED}`);
  const { source, requests } = await stackFiles.saved();
  const { entries, leftOut } = await snapshot(engine, requests);
  const others = leftOut.length > 0 ? ` Left out, as jobs or interactive: ${leftOut.map(label).join(", ")}.` : "";
  if (entries.size === 0) return tell(ctx, `No service is running, so nothing was saved.${others}`);
  await stackFiles.save(entries);
  const kept = requests.flatMap(({ name = "" }) => (entries.has(name) ? [] : { name }));
  const alsoKept = kept.length > 0 ? ` It still has ${oneLine(namesOf(kept), 400)}.` : "";
  tell(ctx, `Saved ${[...entries.keys()].join(", ")} in ${source}.${alsoKept}${others}`);
}

export async function forget({ engine }: UiContext, ctx: ExtensionContext, rest: string): Promise<void> {
  const remembered = await engine.stacks.remembered();
  if (remembered.length === 0) return tell(ctx, NONE_REMEMBERED);
  if (!rest && !ctx.hasUI) return tell(ctx, `Remembered: ${namesOf(remembered)}.`);
  const line =
    rest ||
    (await ctx.ui.select(
      "Forget which service?",
      remembered.map(({ name }) => name),
    ));
  if (!line) return;
  const services = servicesNamed(remembered, line);
  for (const service of services) engine.stacks.forget(service);
  tell(ctx, `Forgot ${namesOf(services)}.`);
}
