import { initTheme } from "@earendil-works/pi-coding-agent";
import { expect, test } from "vitest";
import { renderersFor } from "../../src/ui/chat.ts";
import { fakeTools } from "../support/fake-tools.ts";

initTheme("dark");
const theme = { fg: (_colour, text) => text, bold: (text) => text };

test("the chat shows what went wrong with a call, without the advice to the model", async () => {
  const world = fakeTools();
  const { command } = await world.start({ stdin: "pipe" });
  command.exit(1);
  await world.pass(1000);
  const shown = async (tool: string, args: object) => {
    const { text } = await world.call(tool, args);
    const result = { content: [{ type: "text", text }] };
    expect(text).toMatch(/bash[_ ]/);
    return renderersFor(tool).renderResult(result, { expanded: true }, theme, { isError: true }).render(200);
  };
  expect(await shown("bash_send", { id: "bg-1", input: "y" })).toEqual(["bg-1 has finished: exited (code 1)."]);
  expect(await shown("bash_send", { id: "bg-1" })).toEqual(["Nothing to send: give input, eof or signal."]);
});
