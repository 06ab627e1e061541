import type { ToolCall, ToolContext } from "./call.ts";

/** Permission gates see only `bash`, so typed input and restarts have the `allowInput` setting instead. */
export async function checkAllowed(
  { settings }: ToolContext,
  call: ToolCall,
  question: string,
  detail: string,
): Promise<void> {
  const { ctx, signal } = call;
  if (settings.allowInput === true) return;
  if (settings.allowInput === false) {
    throw new Error(
      "Refused: the allowInput setting is false, so tasks take no input or restart. Use a new bash call.",
    );
  }
  if (!ctx.hasUI) throw new Error('Refused: the allowInput setting is "ask", and there is nobody to ask in this mode.');
  if (!(await ctx.ui.confirm(question, detail, signal && { signal }))) throw new Error("The user declined.");
}
