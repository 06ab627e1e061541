// A detached task's supervisor answers on a named pipe. Windows removes the pipe when the process ends, so an answer
// proves that this very supervisor lives, and a reused pid is never taken for it.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { createInterface } from "node:readline";
import { unlessGone } from "../../../../errors.ts";
import type { CommandState } from "../command-state.ts";

const PATIENCE_MS = 10_000;

export interface Status {
  readonly start: string;
  /** Absent until the command has started. */
  readonly command?: CommandState | undefined;
}

const pipeOf = (pid: number): string => `\\\\.\\pipe\\pi-bg-supervisor-v1-${pid}`;

/** It reads nothing, so nobody can give orders through it. */
export async function serveStatus(command: () => CommandState | undefined): Promise<void> {
  const start = randomUUID();
  const server = createServer((socket) => {
    const status: Status = { start, command: command() };
    socket.on("error", () => {}).unref();
    socket.resume().write(`${JSON.stringify(status)}\n`);
  });
  await once(server.listen(pipeOf(process.pid)).unref(), "listening");
}

/** `undefined` if no supervisor has that pid. */
export function askStatus(pid: number): Promise<Status | undefined> {
  const socket = connect(pipeOf(pid)).setTimeout(PATIENCE_MS);
  const answer = new Promise<string | undefined>((resolve, reject) => {
    socket.on("timeout", () => reject(new Error(`The supervisor with pid ${pid} does not answer.`)));
    socket.on("close", () => resolve(undefined));
    // An error after connecting is a supervisor that has just exited.
    const fail = (error: NodeJS.ErrnoException): void => void (error.syscall === "connect" && reject(error));
    createInterface({ input: socket.on("error", fail) })
      .on("line", resolve)
      .on("error", fail);
  });
  return answer.then((line) => line && JSON.parse(line), unlessGone).finally(() => socket.destroy());
}
