// What other extensions ask for on `pi.events`. They act as the person does with `/bg`.
import { Value } from "typebox/value";
import type { Engine, Task } from "../engine/index.ts";
import type { TaskInfo } from "../streams/tasks/events.ts";
import { keepingAlive } from "../streams/time.ts";
import { prepareArguments } from "../tools/calls/arguments.ts";
import { type Arguments, TOOLS } from "../tools/definitions.ts";
import { startForUser } from "../ui/command/command.ts";
import { listedFile, listFile, unlistFile } from "../ui/parts/files.ts";
import type { UiContext } from "../ui/parts/view.ts";
import { killWords, unknownTaskWords } from "../wording/task.ts";
import { infoOf } from "./task-states.ts";

type Request = Readonly<Record<string, unknown>>;
/** `letNextBegin` is for an action that goes on for long after it has found its task. */
type Action = (context: UiContext, request: Request, letNextBegin: () => void) => Promise<Task>;

/** Resolves once the newest request lets the next begin. */
const turns = new WeakMap<Engine, Promise<void>>();
const kills = new WeakMap<Task, Promise<unknown>>();

function textIn(request: Request, field: string): string {
  const value = request[field];
  if (typeof value !== "string" || !value.trim()) throw new Error(`${field} is required: give a string.`);
  return value;
}

/** The two steps that a call of the tool goes through: ours, and then Pi's conversion and check. */
function bashArguments(given: unknown): Arguments<"bash"> {
  if (typeof given !== "object") throw new Error("args is required: give an object with the arguments of bash.");
  const { parameters } = TOOLS.bash;
  const args = Value.Convert(parameters, prepareArguments("bash", given)) as Request;
  const [fault] = Value.Errors(parameters, args);
  if (fault) throw new Error(`Invalid ${fault.instancePath.slice(1)}: it ${fault.message}.`);
  return { ...args, command: textIn(args, "command") };
}

const ACTIONS = {
  "bg:start": async (context, request) => {
    const { engine } = context;
    const args = bashArguments(request.args);
    // An earlier request may be about to free the name.
    const holder = args.name && engine.tasks.holderOf(args.name);
    if (holder) await Promise.allSettled([kills.get(holder)]);
    return startForUser(context, args, engine.project);
  },
  "bg:kill": async ({ engine }, request, letNextBegin) => {
    const id = textIn(request, "id");
    const task = engine.tasks.get(id);
    if (!task) {
      const file = listedFile(engine, id);
      if (!file) throw new Error(unknownTaskWords(id, engine.tasks.all));
      unlistFile(engine, file);
      return file;
    }
    const kill = engine.kill(task, "user");
    kills.set(task, kill);
    letNextBegin();
    const result = await kill;
    if (!result.isGone) throw new Error(killWords(task.facts, result));
    return task;
  },
  "bg:follow": ({ engine }, request) => {
    const name = request.name ? textIn(request, "name").trim() : undefined;
    return listFile(engine, engine.pathAt(textIn(request, "path"), engine.project), name);
  },
} satisfies Record<string, Action>;

/**
 * Takes a request once the earlier ones have their tasks listed. Resolves to the facts of the task that it is about.
 * Rejects, naming the cause, if it is refused.
 */
export async function carryOut(context: UiContext, channel: keyof typeof ACTIONS, request: Request): Promise<TaskInfo> {
  const { engine } = context;
  const earlier = turns.get(engine) ?? Promise.resolve();
  const turn = Promise.withResolvers<void>();
  turns.set(engine, turn.promise);
  const task = earlier.then(() => ACTIONS[channel](context, request, turn.resolve)).finally(turn.resolve);
  return infoOf(engine, await keepingAlive(task));
}
