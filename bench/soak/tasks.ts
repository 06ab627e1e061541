import type { Call } from "../../test/support/model.ts";

/** Numbers from 0 to 1, the same for the same seed. */
export function randomFrom(seed: number) {
  let state = seed >>> 0;
  const next = () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
  return {
    below: (limit: number) => Math.floor(next() * limit),
    pick: <T>(items: T[]) => items[Math.floor(next() * items.length)],
  };
}
export type Random = ReturnType<typeof randomFrom>;

export interface Planned {
  name: string;
  kind: string;
  code: number;
  /** What it prints last. The command's own text does not contain it. */
  token: string;
  /** The start, and the calls that follow it in the same response. */
  calls: Call[];
}

const LISTEN = `python3 -c 'import socket, time; s = socket.create_server(("127.0.0.1", 0)); time.sleep(0.4)'`;
type Recipe = (id: string, pause: string, end: string) => [object, ...Call[]];

/** Every one of these ends by itself, whatever becomes of the calls that follow its start. */
const KINDS: Record<string, Recipe> = {
  job: (_id, pause, end) => [{ command: `${pause}; ${end}`, background: true }],
  instant: (_id, _pause, end) => [{ command: end, background: true }],
  foreground: (_id, _pause, end) => [{ command: end }],
  promoted: (_id, pause, end) => [{ command: `true; sleep 0.2; ${pause}; ${end}` }],
  waitFor: (_id, pause, end) => [{ command: `echo UP; ${pause}; ${end}`, waitFor: "UP" }],
  server: (_id, _pause, end) => [{ command: `${LISTEN}; ${end}`, server: true }],
  pipe: (id, _pause, end) => [
    { command: `printf '? '; read -t 1; ${end}`, stdin: "pipe" },
    ["bash_send", { id, input: "y<Enter>" }],
  ],
  pty: (id, _pause, end) => [
    { command: `printf '? '; read -t 1; ${end}`, stdin: "pty" },
    ["bash_send", { id, input: "y<Enter>" }],
  ],
  detached: (_id, pause, end) => [{ command: `${pause}; ${end}`, detach: true, timeout: 600 }],
  remote: (_id, pause, end) => [{ command: `${pause}; ${end} #remote`, background: true }],
  leftover: (_id, _pause, end) => [{ command: `sleep 0.7 & ${end}`, background: true }],
  flood: (_id, _pause, end) => [{ command: `yes 'a line of a flood' | head -n 300000; ${end}`, background: true }],
  killed: (id, pause, end) => [{ command: `${pause}; ${end}`, background: true }, ["bash_kill", { id }]],
  read: (id, pause, end) => [{ command: `${pause}; ${end}`, background: true }, ["bash_output", { id, wait: 0.2 }]],
  watched: (id, pause, end) => [
    { command: `${pause}; ${end}`, background: true },
    ["bash_watch", { id, regex: "^out-", repeat: true }],
  ],
};
export const KIND_NAMES = Object.keys(KINDS);

let planned = 0;

export function planTask(random: Random, kind = random.pick(KIND_NAMES)): Planned {
  const name = `t${++planned}`;
  const code = random.pick([0, 0, 1, 2, 42, 127, 255]);
  const [args, ...later] = KINDS[kind](name, `sleep ${random.below(400) / 1000}`, `echo out''-${name}.; exit ${code}`);
  return { name, kind, code, token: `out-${name}.`, calls: [["bash", { ...args, name }], ...later] };
}

/** Tasks that run until something stops them. */
export const LASTING: Call[] = [
  ["bash", { command: "timeout 900 sleep 900; true", background: true, name: "lasting-job" }],
  ["bash", { command: "echo up; sleep 900", stdin: "pty", name: "lasting-pty" }],
  ["bash", { command: "sleep 900 & echo left", name: "lasting-leftover" }],
];
