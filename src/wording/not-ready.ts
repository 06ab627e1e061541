import type { NotReady } from "../engine/index.ts";
import { oneLine } from "../streams/text/clean.ts";

function holderWords(holder: Extract<NotReady, { kind: "port-taken" }>["holder"]): string {
  if (holder.kind === "unseen") return "another process, which cannot be seen from here";
  const where = holder.folder ? ` in ${oneLine(holder.folder, 200)}` : "";
  if (holder.kind === "process") return `pid ${holder.pid} (${oneLine(holder.command, 120)})${where}`;
  const task = `task ${holder.id}${holder.name ? ` (${holder.name})` : ""}`;
  return `${holder.isInThisSession ? task : `another session's ${task}`}${where}`;
}

/** Why a server cannot be used, as a clause. */
function causeWords(cause: NotReady): string {
  switch (cause.kind) {
    case "port-closed":
      return `it is not listening on port ${cause.port}`;
    case "port-taken":
      return `port ${cause.port} is held by ${holderWords(cause.holder)}`;
    case "no-answer":
      return "its ready URL does not answer";
    case "status":
      return `its ready URL answers ${cause.status}`;
    case "worker-gone":
      return `its worker has died, and requests to port ${cause.port} hang`;
    case "reads-stdin":
      return "it is only reading its stdin, which is held open";
    case "folder-deleted":
      return `its folder ${oneLine(cause.folder, 200)} no longer exists`;
  }
}

export const notReadyWords = (cause: NotReady): string => `not ready: ${causeWords(cause)}`;

/** What to do about it, where that is not plain. */
export const remedyWords = (cause: NotReady | undefined): string | undefined =>
  cause?.kind === "reads-stdin" ? "Close it with bash_send eof, or start the command with </dev/null." : undefined;
