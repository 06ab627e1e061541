// Starts and restarts the tool, and counts what those calls say as answers.
import type { Call } from "../../test/support/model.ts";
import type { Random } from "../soak/random.ts";
import { saysDown, saysReady, verdictIn } from "./claims.ts";
import { WAIT_SECONDS } from "./homes.ts";
import { type Answer, fetchPages, judge } from "./judge.ts";
import { fetchPage, holdPort, OLD_ANSWER } from "./pages.ts";
import { commandAfter } from "./questions.ts";
import { type Result, type Session, TASK } from "./session.ts";
import { isServer } from "./tool.ts";

function startCall({ project }: Session, random: Random, namesPort = false) {
  const [{ port, url }] = project.sources;
  // Models often leave `watcher` out for a server.
  const watcher = !isServer(project.tool) || random.below(5) < 3;
  const ready = url && random.pick([{ ready: String(port) }, { ready: url }, ...(namesPort ? [] : [{ server: true }])]);
  return { watcher, call: ["bash", { command: project.command, name: TASK, watcher, ...ready }] as Call };
}

async function retireInstances({ project, oldInstances }: Session) {
  for (const { url } of project.servers) {
    const { instance } = await fetchPage(url, 500);
    if (instance) oldInstances.add(instance);
  }
}

async function judgeStart(session: Session, result: Result, isWatcher: boolean) {
  const { project } = session;
  session.started(result, isWatcher);
  project.stirredAt = result.askedAt;
  const ready = project.servers.filter(({ port }) => saysReady(result, port));
  let says: Answer["says"] = verdictIn(result);
  if (says === "nothing" && saysDown(result)) says = "failed";
  // A server needs no verdict, unless it was started as a watcher.
  if (says === "nothing" && ready.length > 0 && (!isWatcher || project.isBroken)) says = "ready";
  const pages = project.isBroken ? [] : await fetchPages(ready);
  // A wrong "listening" counts even if the verdict beside it is unclear.
  if (says === "nothing" && pages.some(([server, page]) => page.version !== server.revision.version)) says = "ready";
  const [outcome, why] = await judge(session, { kind: "start", says, at: result.at, pages, hasEnded: !session.task });
  if (outcome === "clear" && isWatcher) session.wakeReasons.verdictGiven();
  session.answered(outcome, why);
}

/** A start may return at the first of several servers. Later answers speak for all, so the driver waits for them. */
async function awaitServers({ project, task }: Session) {
  if (!task || project.isBroken) return;
  await project.comesUp(1000 * WAIT_SECONDS);
  await project.requestPages();
}

export async function stop(session: Session) {
  if (!session.task) return;
  await retireInstances(session);
  await session.respond([["bash_kill", { id: TASK }]]);
  session.task = undefined;
}

export async function start(session: Session, random: Random) {
  const { call, watcher } = startCall(session, random);
  const after = session.project.servers.length < 2 && random.below(2) === 0 && commandAfter(session, [TASK]);
  session.wakeReasons.changed(true, session.project.isBroken);
  const results = await session.respond(after ? [call, after.call] : [call]);
  await judgeStart(session, results[0], watcher);
  if (after) session.answered(...(await judge(session, await after.answer(results[1]))));
  await awaitServers(session);
}

export async function restart(session: Session) {
  await retireInstances(session);
  session.wakeReasons.changed(true, session.project.isBroken);
  const [result] = await session.respond([["bash_kill", { id: TASK, restart: true }]]);
  await judgeStart(session, result, session.task.isWatcher);
  await awaitServers(session);
}

async function holdPortInTask(session: Session, port: number) {
  const source = `http.createServer((_, reply) => reply.end("${OLD_ANSWER}")).listen(${port}, "127.0.0.1")`;
  const args = { command: `node -e '${source}'`, name: "old", ready: String(port), cwd: session.project.home.temp };
  await session.respond([["bash", args]]);
  return () => session.respond([["bash_kill", { id: "old" }]]);
}

/** The tool cannot get its port, so the only right answer is that it is not ready. */
export async function startOnHeldPort(session: Session, random: Random) {
  const [{ port, url }] = session.project.servers;
  await stop(session);
  const release = await (random.below(2) === 0 ? holdPort(port) : holdPortInTask(session, port));
  try {
    if ((await fetchPage(url, 5000)).instance !== "0") throw new Error("The old server does not answer.");
    session.trace.add(`an old server holds port ${port}`);
    const { call, watcher } = startCall(session, random, true);
    const after = commandAfter(session, [TASK]);
    session.wakeReasons.changed(true, true);
    const [started, followed] = await session.respond([call, after.call]);
    session.started(started, watcher);
    const isRefused = !session.task || saysDown(started) || verdictIn(started) === "failed";
    const outcome = saysReady(started, port) ? "false ready" : isRefused ? "clear" : "unclear";
    session.answered(outcome, "The start, while an old server holds the port.");
    const { says } = await after.answer(followed);
    const ofAfter = says === "passed" ? "false ready" : says === "failed" ? "clear" : "unclear";
    session.answered(ofAfter, `after said ${says}, while an old server holds the port.`);
    await stop(session);
  } finally {
    await release();
  }
}
