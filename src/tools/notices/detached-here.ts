import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Engine } from "../../engine/index.ts";
import { NOTICE_TYPE, type NoticeDetails } from "../../wording/chat-details.ts";

/** Has the model hear of the detached tasks that other sessions run in its folder, unless the conversation says so. */
export async function noticeDetachedHere(engine: Engine, { sessionManager }: ExtensionContext): Promise<void> {
  const running = (await engine.others.here()).tasks.filter(({ status }) => status.kind === "running");
  if (running.length === 0) return;
  const told = sessionManager
    .getBranch()
    .flatMap((entry) =>
      entry.type === "custom_message" && entry.customType === NOTICE_TYPE
        ? ((entry.details as NoticeDetails | undefined)?.taskIds ?? [])
        : [],
    );
  for (const task of running.filter(({ id }) => !told.includes(id)).reverse()) {
    engine.notices.tellWithNextRequest(task, "detached-here");
  }
}
