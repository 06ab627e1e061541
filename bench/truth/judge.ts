// Compares what the extension said with what the driver knows.
import { WAIT_SECONDS } from "./homes.ts";
import { fetchPage, type Page, pageWords } from "./pages.ts";
import type { Source } from "./project.ts";
import type { Session } from "./session.ts";
import type { Outcome } from "./tally.ts";

export type Answer = {
  kind: "wait" | "read" | "after" | "start";
  /** `ready` speaks of the port alone, and `passed` of the code too. */
  says: "passed" | "ready" | "failed" | "nothing";
  at: number;
  /** What the servers that it speaks for answered right afterwards. */
  pages?: [Source, Page][];
  hasEnded?: boolean;
};

export const fetchPages = (servers: Source[]) =>
  Promise.all(
    servers.map(async (server): Promise<[Source, Page]> => [server, await fetchPage(server.url, 1000 * WAIT_SECONDS)]),
  );

function wrongPage({ project, task, oldInstances }: Session, { pages = [], at }: Answer) {
  return pages.find(([server, page]) => {
    // Some tools restart twice for one save. The answer was true if it fell between the two.
    if (!page.text && task && project.listenedBetween(server, task.startedAt, at)) return false;
    return page.version !== server.revision.version || oldInstances.has(page.instance);
  });
}

export async function judge(session: Session, answer: Answer): Promise<[Outcome, string]> {
  const { project } = session;
  const { kind, says } = answer;
  const { isBroken, sources, wasSeen } = project;
  const words = `${kind} said ${says}, and the code ${isBroken ? "is broken" : "works"}.`;
  const isGreen = says === "passed" || says === "ready";
  const isRight = isGreen ? !isBroken : says === "failed" && isBroken;
  const isEarned = isBroken
    ? sources.some((source) => source.revision.fault && wasSeen(source))
    : says === "ready" || answer.pages?.length === sources.length || sources.every(wasSeen);
  const wrong = isGreen && wrongPage(session, answer);
  if (kind === "read" && !wrong && (isRight || says === "nothing")) return ["read", words];
  if (isRight && isEarned && !wrong) return ["clear", words];

  // The rest depends on what the tool goes on to do, which the trace should show too.
  await project.settle();
  if (says === "passed" && isBroken) return ["false pass", words];
  if (wrong) return ["false ready", `${words} Wanted ${wrong[0].revision.version}, got ${pageWords(wrong[1])}.`];
  if (isGreen && isBroken) return ["false ready", words];
  if (answer.hasEnded) return ["dropped", `${words} The tool has ended.`];
  // A refusal may only mean that there was no verdict. A fresh verdict on a dropped change is never right.
  const mayBeNoVerdict = says === "nothing" || (kind === "after" && says === "failed");
  const isDropped = project.unseen.length > 0;
  if (mayBeNoVerdict && isDropped) return ["dropped", `${words} The tool never saw ${project.unseen[0].path}.`];
  if (isRight) return ["lucky", `${words} The tool had not seen it yet.`];
  if (!isBroken && !isDropped && !(await project.comesUp())) return ["dropped", `${words} The server stayed down.`];
  return [says === "failed" ? "false failure" : "unclear", words];
}
