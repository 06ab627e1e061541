// The supervisor: a process of its own that runs commands and writes their logs. Windows ends a process's children
// with it, but not their children, and `taskkill /T` finds those only from a live shell. So the shells are the
// supervisor's children, and it kills their trees when its input ends, which it does however Pi dies.
//
// Each Pi has one. A detached task has one of its own, which stays until the command's output closes.
import { createInterface } from "node:readline";
import { messageOf } from "../../../../streams/errors.ts";
import { serveStatus } from "../status-pipe.ts";
import { Command } from "./command.ts";
import { type Line, type Order, READY, type SupervisorReport } from "./protocol.ts";

const isDetached = process.argv[2] === "pi-bg-detached";
const commands = new Map<string, Command>();

async function carryOut({ nonce, ...order }: Line<Order>): Promise<void> {
  const report = (message: SupervisorReport): void =>
    void process.stdout.write(`${JSON.stringify({ nonce, ...message })}\n`);
  const command = commands.get(nonce);
  if (order.type === "run") {
    await Command.start(order.job, report).then(
      (started) => commands.set(nonce, started),
      (error) => report({ type: "notStarted", cause: messageOf(error) }),
    );
  } else if (order.type === "input") command?.write(Buffer.from(order.bytes, "base64"));
  else if (order.type === "endInput") command?.endInput();
  else if (commands.delete(nonce)) command?.release();
}

process.stdout.on("error", () => {}); // Pi is gone
if (isDetached) await serveStatus(() => [...commands.values()][0]?.state);
process.stdout.write(`${READY}\n`);
try {
  for await (const line of createInterface({ input: process.stdin })) await carryOut(JSON.parse(line));
} catch {
  // Pi died in the middle of a line.
}
if (!isDetached) {
  await Promise.all([...commands.values()].map((command) => command.kill()));
  process.exit();
}
