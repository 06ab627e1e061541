import {
  type ExtensionAPI,
  type ExtensionContext,
  ExtensionRunner,
  type UserBashEvent,
  type UserBashEventResult,
} from "@earendil-works/pi-coding-agent";
import { processWide } from "../../process/process-wide.ts";
import { logError } from "../debug.ts";
import { unsupported } from "./unsupported.ts";

type Answer = Promise<UserBashEventResult | undefined>;

/**
 * Extends Pi's dispatch, once in a process: an event that no handler has answered gets the answer kept for it here.
 * An event is in the map only if it came through that dispatch.
 */
function installFallbacks(): WeakMap<UserBashEvent, (() => Answer) | undefined> {
  const fallbacks = new WeakMap<UserBashEvent, (() => Answer) | undefined>();
  const emit = ExtensionRunner?.prototype.emitUserBash;
  async function emitUserBash(this: ExtensionRunner, event: UserBashEvent): Answer {
    fallbacks.set(event, undefined);
    return (await emit.call(this, event)) ?? fallbacks.get(event)?.();
  }
  if (typeof emit === "function") Reflect.set(ExtensionRunner.prototype, "emitUserBash", emitUserBash);
  return fallbacks;
}

/**
 * Handles the `!commands` that no other extension wants. Pi takes the first answer in load order, and cannot be asked
 * who else listens. So an ordinary handler would take `!` away from a sandbox or an SSH extension that loads after
 * us, and run the command on the wrong machine. If the fallback is never asked, or fails, Pi runs the command itself.
 */
export function onUnclaimedUserBash(
  pi: ExtensionAPI,
  warn: (text: string) => void,
  handler: (event: UserBashEvent, ctx: ExtensionContext) => Answer,
): void {
  const fallbacks = processWide("user-bash-fallbacks/2", installFallbacks);
  pi.on("user_bash", (event, ctx) => {
    if (!fallbacks.has(event)) warn(unsupported("A !command cannot be moved to the background"));
    else fallbacks.set(event, () => handler(event, ctx).catch((error) => void logError("user bash", error)));
  });
}
