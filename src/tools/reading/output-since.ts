// `bash_output` with `since`: which tasks it reads, and how their states go with their merged output.

import type { Task } from "../../engine/index.ts";
import { parseTime } from "../../wording/time.ts";
import { idsIn, meansAll, severalOf, type ToolCall, type ToolContext, taskOf } from "../calls/call.ts";
import { footerOf, headlineAndAdvice, type Result, reply } from "../calls/reply.ts";
import { markEndShown } from "./answer.ts";
import { missingReason } from "./failure.ts";
import { readSince } from "./since.ts";
import { type OutputRequest, taskOutput } from "./task-output.ts";

const keyOf = ({ name, id }: Task): string => name?.toLowerCase() ?? id;

/** Each name's runs, oldest first. An id stands for one run, and `"*"` also for the tasks that have ended since. */
function runsOf(context: ToolContext, id: string, since: number): Task[][] {
  const { engine } = context;
  const known = engine.tasks.known.filter(({ spec }) => !spec.isPrivate);
  const names = new Set(idsIn(id).map((one) => one.toLowerCase()));
  const given = severalOf(context, id) ?? [taskOf(context, id)];
  const more = known.filter((task) =>
    meansAll(engine, id) ? Number(task.facts.endedAt) > since : names.has(keyOf(task)),
  );
  const byName = Map.groupBy([...given, ...more], keyOf);
  return [...byName.values()].map((runs) => known.filter((task) => runs.includes(task)));
}

export async function outputSince(
  context: ToolContext,
  call: ToolCall,
  request: OutputRequest,
  given: string,
): Promise<Result> {
  const { engine } = context;
  const { id, ms, pattern } = request;
  const since = parseTime(given, engine.clock.now(), "since");
  const names = runsOf(context, id, since);
  const read = () => readSince(engine, names, { ...request, since });
  if (!severalOf(context, id))
    return reply(await taskOutput(context, call, taskOf(context, id), { ...request, reader: read }));

  const tasks = names.flatMap((runs) => runs.at(-1) ?? []);
  const reader = async () => ({ output: "", showsEnd: false, isSummary: true });
  // As without `since`, "*" waits only for verdicts.
  const waits = ({ facts }: Task): boolean => !meansAll(engine, id) || pattern !== undefined || facts.standing.reloads;
  // As for one task, a failure that the model was told of gets no second digest, unless it asks for the end.
  const asksForEnd = ms > 0 || request.latest || Boolean(request.tail);
  const mayLackReason = tasks.map((task) => asksForEnd || engine.reads.bookmark(task).toldAt === undefined);
  const states = await Promise.all(
    tasks.map((task) => taskOutput(context, call, task, { ...request, reader, ms: waits(task) ? ms : 0 })),
  );
  const { caption, output, empty, footer, outputOf } = await read();
  const reasons = await Promise.all(
    tasks.map(async (task, at) => {
      const { facts } = task;
      const reason =
        call.isDirect && !request.digest && mayLackReason[at] && (await missingReason(task, facts, outputOf(task)));
      if (reason) markEndShown(context, call, task, facts);
      return reason;
    }),
  );
  return reply({
    headline: footerOf(...states.map(headlineAndAdvice)) || "No task has run since then.",
    caption,
    output: output || empty,
    footer: footerOf(
      footer,
      ...states.map((state) => state.footer),
      ...reasons.map((reason, at) => reason && `${tasks[at]?.id}: ${reason}`),
    ),
    data: { output, tasks: tasks.map((task, at) => ({ ...states[at]?.data, output: outputOf(task) })) },
  });
}
