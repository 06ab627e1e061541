// Pi and each detached task's supervisor answer on a named pipe. Windows removes the pipe when the process ends, so an
// answer proves that this very process lives, and a reused pid is never taken for it.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { createInterface } from "node:readline";
import { unlessGone } from "../../../streams/errors.ts";
import type { CommandState } from "./command-state.ts";

const PATIENCE_MS = 10_000;

export interface Status {
  readonly start: string;
  /** A supervisor's, once it has started. */
  readonly command?: CommandState | undefined;
}

const pipeOf = (pid: number): string => `\\\\.\\pipe\\pi-bg-status-v1-${pid}`;

/** Opens this process's pipe, which ignores input. Resolves to the `start` that it will answer with. */
export async function serveStatus(command: () => CommandState | undefined): Promise<string> {
  const start = randomUUID();
  const server = createServer((socket) => {
    const status: Status = { start, command: command() };
    socket.on("error", () => {}).unref();
    socket.resume().write(`${JSON.stringify(status)}\n`);
  });
  server.on("error", () => {}); // a connection that could not be accepted
  await once(server.listen(pipeOf(process.pid)).unref(), "listening");
  return start;
}

/** `undefined` if no Pi or supervisor has that pid. */
export function askStatus(pid: number): Promise<Status | undefined> {
  const socket = connect(pipeOf(pid)).setTimeout(PATIENCE_MS);
  const answer = new Promise<string | undefined>((resolve, reject) => {
    socket.on("timeout", () => reject(new Error(`The process with pid ${pid} does not answer.`)));
    socket.on("close", () => resolve(undefined));
    // An error after connecting is a process that has just exited.
    const fail = (error: NodeJS.ErrnoException): void => void (error.syscall === "connect" && reject(error));
    createInterface({ input: socket.on("error", fail) })
      .on("line", resolve)
      .on("error", fail);
  });
  return answer.then((line) => line && JSON.parse(line), unlessGone).finally(() => socket.destroy());
}
