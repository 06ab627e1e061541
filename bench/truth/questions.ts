// The ways to ask whether the code works. Each sends one response, and counts its answer.
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Call } from "../../test/support/model.ts";
import { saysDown, verdictIn } from "./claims.ts";
import { WAIT_SECONDS } from "./homes.ts";
import { type Answer, fetchPages, judge } from "./judge.ts";
import { parsePage } from "./pages.ts";
import { type Result, type Session, TASK } from "./session.ts";

export async function askForVerdict(session: Session, kind: "wait" | "read", before: Call[] = []) {
  const { project } = session;
  const args = kind === "wait" ? { id: TASK, wait: WAIT_SECONDS } : { id: TASK };
  const results = await session.respond([...before, ["bash_output", args]]);
  const result = results.at(-1);
  const { at } = result;
  const verdict = verdictIn(result);
  const isHedged = verdict === "passed" && saysDown(result) && !project.isBroken;
  const says = isHedged ? "nothing" : verdict;
  const delayMs = at - Math.max(project.log.lastAt(at), result.askedAt, results.at(-2)?.at ?? 0);
  const pages = says === "passed" && !project.isBroken ? await fetchPages(project.servers) : [];
  const hasEnded = result.data?.state !== "running";
  const [outcome, why] = await judge(session, { kind, says, at, pages, hasEnded });
  if (outcome === "clear") session.wakeReasons.verdictGiven();
  if (hasEnded) session.task = undefined;
  session.answered(outcome, why, outcome === "clear" ? Math.max(0, delayMs) : undefined);
}

let commands = 0;

/** A command that records, outside the project, that it ran and what the servers answered. */
export function commandAfter(session: Session, after: string[]) {
  const { servers, home } = session.project;
  const mark = join(home.root, `ran-${++commands}`);
  const fetches = servers.map(
    ({ url, port }) => `curl -si --noproxy '*' -m ${3 * WAIT_SECONDS} ${url} >'${mark}-${port}'`,
  );
  const call: Call = ["bash", { command: [`: >'${mark}'`, ...fetches, "true"].join("; "), after }];

  async function answer({ data, text, at }: Result): Promise<Answer> {
    const isUndecided = data?.state === "waiting";
    if (isUndecided) await session.respond([["bash_kill", { id: data.task_id }]]);
    else if (data?.state === "running") await session.respond([["bash_output", { id: data.task_id, wait: 60 }]]);
    if (!isUndecided && existsSync(mark)) {
      const pages: Answer["pages"] = servers.map((one) => [
        one,
        parsePage(readFileSync(`${mark}-${one.port}`, "utf8")),
      ]);
      return { kind: "after", says: "passed", at: statSync(mark).mtimeMs, pages };
    }
    if (!isUndecided && data?.reason !== "dependency failed" && !text.includes("dependency failed"))
      throw new Error(`The command neither ran nor was refused: ${text}`);
    return { kind: "after", says: isUndecided ? "nothing" : "failed", at };
  }
  return { call, answer };
}

export async function askByAfter(session: Session, before: Call[] = []) {
  // Commands of one response run side by side, so a change by a command has to be named in `after` too.
  const name = before[0]?.[0] === "bash" && `change-${++commands}`;
  const first: Call[] = name ? [["bash", { ...before[0][1], name }]] : before;
  const { call, answer } = commandAfter(session, name ? [name, TASK] : [TASK]);
  const answered = await answer((await session.respond([...first, call])).at(-1));
  const [outcome, why] = await judge(session, answered);
  // A refusal need not show the error, so a notice may still follow it.
  if (outcome === "clear" && answered.says === "passed") session.wakeReasons.verdictGiven();
  session.answered(outcome, why);
}
