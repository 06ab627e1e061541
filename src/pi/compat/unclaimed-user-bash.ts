import {
  type ExtensionAPI,
  type ExtensionContext,
  ExtensionRunner,
  type UserBashEvent,
  type UserBashEventResult,
} from "@earendil-works/pi-coding-agent";
import { processWide } from "../../process/process-wide.ts";
import { logError } from "../debug.ts";

type Answer = Promise<UserBashEventResult | undefined>;

/** Extends Pi's dispatch, once in a process: an event that no handler has answered gets the answer kept for it here. */
function installFallbacks(): WeakMap<UserBashEvent, () => Answer> {
  const fallbacks = new WeakMap<UserBashEvent, () => Answer>();
  const { emitUserBash } = ExtensionRunner.prototype;
  ExtensionRunner.prototype.emitUserBash = async function (event) {
    return (await emitUserBash.call(this, event)) ?? fallbacks.get(event)?.();
  };
  return fallbacks;
}

/**
 * Handles the `!commands` that no other extension wants. Pi takes the first answer in load order, and cannot be asked
 * who else listens. So an ordinary handler would take `!` away from a sandbox or an SSH extension that loads after
 * us, and run the command on the wrong machine. If the fallback is never asked, or fails, Pi runs the command itself.
 */
export function onUnclaimedUserBash(
  pi: ExtensionAPI,
  handler: (event: UserBashEvent, ctx: ExtensionContext) => Answer,
): void {
  if (typeof ExtensionRunner?.prototype.emitUserBash !== "function") return;
  const fallbacks = processWide("user-bash-fallbacks/1", installFallbacks);
  pi.on("user_bash", (event, ctx) => {
    fallbacks.set(event, () => handler(event, ctx).catch((error) => void logError("user bash", error)));
  });
}
