import type { Call } from "../../test/support/model.ts";
import type { Random } from "./random.ts";

export const LOG_LIMIT_BYTES = 1_000_000;
/** A rolling task prints the numbers up to this, which is half as much again as its log may hold. */
const ROLLING_LINES = 230_000;
/** The file whose appearance ends the services that were kept through a session switch. */
export const SWITCHED = "switched";

export interface Planned {
  name: string;
  kind: string;
  /** The state words of its end, such as `exited (code 1)`. */
  end: string;
  /** What it prints last, if it gets that far. The command's own text does not contain it. */
  token: string;
  /** The start, and the calls that follow it in the same response. */
  calls: Call[];
  /** Its calls in the next responses. */
  later: Call[][];
  /** The task that it starts after, which is planned with it. */
  dependency?: Planned;
  /** It runs until the round makes its gate. */
  isGated?: boolean;
  /** How often it crashes before its last run. */
  crashes?: number;
  /** What another extension emits for it, in place of the model's calls. */
  requests?: object[];
}

interface Parts {
  id: string;
  pause: string;
  /** Prints the token and exits. */
  finish: string;
  random: Random;
}
type Recipe = (parts: Parts) => { args: object; next?: Call[] } & Partial<Planned>;

/** The round makes this file once the model has played the task's calls. */
export const gateOf = (name: string) => `${name}.over`;
/** A call that was queued at Esc leaves this file, should it run. */
export const traceOf = (name: string) => `${name}.ran`;

/** Each run of a command with `respawn` adds a byte to this file. */
export const runsOf = (name: string) => `${name}.runs`;
/** A copy of that file, made once the task was killed. */
export const runsAtKillOf = (name: string) => `${name}.killed`;
/** How many lines with their own time a timed task prints. */
export const STAMPS = 4;

const OPEN_PORT = "socket S, AF_INET, SOCK_STREAM, 0; bind S, sockaddr_in 0, INADDR_LOOPBACK; listen S, 1";
const LISTEN = `perl -MSocket -e '${OPEN_PORT}; select undef, undef, undef, 0.4'`;
const job = (command: string) => ({ command, background: true });
const waitUntil = (file: string) => `until [ -e ${file} ]; do sleep 0.25; done`;

const typedInto =
  (stdin: string): Recipe =>
  ({ id, finish }) => ({
    args: { command: `printf '? '; read -t 1; ${finish}`, stdin },
    next: [["bash_send", { id, input: "y<Enter>" }]],
  });

/** It builds each version of its source file, and its verdict names the version that it read. Odd ones fail. */
const watcher: Recipe = ({ id, pause, finish, random }) => {
  const file = `${id}.src`;
  const look = `now=0; [ -e ${file} ] && read now <${file}`;
  const verdict = `((built % 2)) && echo "a.ts(1,1): error TS1: version $built" && echo "Found 1 error. Watching for file changes." || echo "Found 0 errors in version $built. Watching for file changes."`;
  const build = `echo "File change detected. Starting compilation..."; ${look}; built=\${now:-0}; ${pause}; ${verdict}`;
  const command = `until [ -e ${gateOf(id)} ]; do ${look}; if [ "\${now:-$built}" != "$built" ]; then ${build}; else read -t 0.1; fi; done; ${finish}`;
  const change = (version: number): Call =>
    random.below(3) > 0
      ? ["write", { path: file, content: `${version}\n` }]
      : ["bash", { command: `echo ${version} >${file}`, timeout: 600 }];
  const ask = (): Call => ["bash_output", { id, wait: random.pick([0.3, 20, 20, 20]) }];
  // The last change comes while the round for the one before it is under way.
  const later = [[change(1), ask()], [change(2)], [change(3 + random.below(2)), ask()]];
  return { args: { command, watcher: true }, later, isGated: true };
};

/** A wait that only Esc ends, and a call behind it that must then never run. */
const queued: Recipe = ({ id, finish, random }) => {
  const trace = `: >${traceOf(id)}`;
  const wait: Call = ["bash_output", { id, wait: 300 }];
  const killable = job(`trap '${trace}; exit' TERM; ${waitUntil(gateOf(id))}; ${finish}`);
  const reader = { command: `until [ -e ${gateOf(id)} ]; do read -t 0.1 && ${trace}; done; ${finish}`, stdin: "pipe" };
  const [args, call] = random.pick<[object, Call]>([
    [killable, ["bash_kill", { id }]],
    [killable, ["bash_kill", { id, restart: true }]],
    [killable, ["bash", { command: trace, after: [id], timeout: 600 }]],
    [reader, ["bash_send", { id, input: "y<Enter>" }]],
  ]);
  return { args, later: [[wait, call]], isGated: true };
};

const after: Recipe = ({ finish, random }) => {
  const dependency = planTask(random, "dependency");
  const command = `[ -e ${dependency.name}.done ] || exit 99; ${finish}`;
  const args = { command, after: [dependency.name], background: random.below(2) > 0 };
  return { args, dependency, ...(dependency.end !== "exited (code 0)" && { end: "killed (dependency failed)" }) };
};

/** Ends well, since any other code would have it started again. */
const succeeds = (id: string) => ({ end: "exited (code 0)", token: `out-${id}.` });

const respawn: Recipe = ({ id, pause, random }) => {
  const crashes = 1 + random.below(2);
  const command = `echo >>${runsOf(id)}; echo UP; ${pause}; (($(wc -c <${runsOf(id)}) > ${crashes})) || exit 3; echo out''-${id}.`;
  return {
    args: { command, respawn: true, waitFor: "UP", stdin: random.pick([undefined, undefined, "pty"]) },
    crashes,
    ...succeeds(id),
  };
};

/** The kill may meet a run, or the gap between two. If Esc takes the kill away, the gate ends the loop. */
const crashLoop: Recipe = ({ id, pause }) => {
  const command = `echo >>${runsOf(id)}; echo UP; ${pause}; [ -e ${gateOf(id)} ] || exit 3; echo out''-${id}.`;
  const copy: Call = ["bash", { command: `cp ${runsOf(id)} ${runsAtKillOf(id)}`, timeout: 600 }];
  return { args: { command, respawn: true, waitFor: "UP" }, later: [[["bash_kill", { id }]], [copy]], ...succeeds(id) };
};

/** With a timeout it is not promoted by the clock. If its idling does not promote it either, it ends after 40 s. */
const idle: Recipe = ({ id, finish, random }) => {
  const sign = random.pick([OPEN_PORT, 'syswrite STDOUT, "Watching for file changes.\\n"']);
  const wait = `select undef, undef, undef, 0.5 until -e "${gateOf(id)}" or time > $^T + 40`;
  return { args: { command: `perl -MSocket -e '${sign}; ${wait}'; ${finish}`, timeout: 600 } };
};

const timed: Recipe = ({ finish, random }) => {
  const stamps = Array<string>(STAMPS).fill("echo at $EPOCHREALTIME");
  const command = `${stamps.reduce((all, next) => `${all}; sleep ${random.pick([0, 0.3, 2.2])}; ${next}`)}; ${finish}`;
  return { args: { ...job(command), ...random.pick([{}, { stdin: "pty" }, { detach: true, timeout: 600 }]) } };
};

const ofExtension =
  (isKilled: boolean): Recipe =>
  ({ id: name, pause, finish }) => {
    const args = { name, command: isKilled ? "sleep 904" : `${pause}; ${finish}` };
    const requests = [
      { channel: "bg:start", name, args },
      ...(isKilled ? [{ channel: "bg:kill", name, id: name }] : []),
    ];
    return { args, calls: [], requests, ...(isKilled && { end: "killed (killed by user)" }) };
  };

const killedWithAll: Recipe = ({ random }) => ({
  args: {
    ...job("echo UP; sleep 905"),
    ...random.pick([{}, { stdin: "pty" }, { stdin: "pipe" }, { respawn: true }, { detach: true, timeout: 600 }]),
  },
  end: "killed (killed by agent)",
});

/** How often each kind comes up, and how it is made. Those with 0 are asked for by name. */
const KINDS: Record<string, [number, Recipe]> = {
  job: [12, ({ pause, finish }) => ({ args: job(`${pause}; ${finish}`) })],
  instant: [25, ({ finish }) => ({ args: job(finish) })],
  foreground: [30, ({ finish }) => ({ args: { command: finish } })],
  promoted: [8, ({ pause, finish }) => ({ args: { command: `true; sleep 0.2; ${pause}; ${finish}` } })],
  waitFor: [6, ({ pause, finish }) => ({ args: { command: `echo UP; ${pause}; ${finish}`, waitFor: "UP" } })],
  server: [3, ({ finish }) => ({ args: { command: `${LISTEN}; ${finish}`, server: true } })],
  pipe: [4, typedInto("pipe")],
  pty: [4, typedInto("pty")],
  detached: [4, ({ pause, finish }) => ({ args: { command: `${pause}; ${finish}`, detach: true, timeout: 600 } })],
  remote: [4, ({ pause, finish }) => ({ args: job(`${pause}; ${finish} #remote`) })],
  leftover: [4, ({ finish }) => ({ args: job(`sleep 0.7 & ${finish}`) })],
  flood: [1, ({ finish }) => ({ args: job(`yes 'a line of a flood' | head -n 50000; ${finish}`) })],
  killed: [6, ({ id, pause, finish }) => ({ args: job(`${pause}; ${finish}`), next: [["bash_kill", { id }]] })],
  read: [
    6,
    ({ id, pause, finish }) => ({ args: job(`${pause}; ${finish}`), next: [["bash_output", { id, wait: 0.2 }]] }),
  ],
  watched: [
    4,
    ({ id, pause, finish }) => ({
      args: job(`${pause}; ${finish}`),
      next: [["bash_watch", { id, regex: "^out-", repeat: true }]],
    }),
  ],
  "timed out": [3, () => ({ args: { ...job("sleep 901"), timeout: 0.5 }, end: "killed (timed out)" })],
  "timed out, trapping": [
    1,
    () => ({ args: { ...job("trap 'exit 0' TERM; sleep 901 & wait"), timeout: 0.5 }, end: "killed (timed out)" }),
  ],
  "killed by pi-bg": [0, () => ({ args: job("sleep 902"), end: "killed (killed by user)" })],
  watcher: [3, watcher],
  after: [5, after],
  respawn: [3, respawn],
  "killed in a crash loop": [1, crashLoop],
  timed: [2, timed],
  "of an extension": [4, ofExtension(false)],
  "killed by an extension": [1, ofExtension(true)],
  "read with *": [
    2,
    ({ id, finish }) => ({
      args: job(`${waitUntil(gateOf(id))}; ${finish}`),
      later: [[["bash_output", { id: "*" }]]],
      isGated: true,
    }),
  ],
  "killed with *": [0, killedWithAll],
  idle: [0, idle],
  // `Stack` has their commands.
  "stack service": [0, () => ({ args: {}, end: "killed (killed by user)" })],
  "stack job": [0, ({ id }) => ({ args: {}, ...succeeds(id) })],
  dependency: [0, ({ id, pause, finish }) => ({ args: job(`${pause}; : >${id}.done; ${finish}`) })],
  queued: [0, queued],
  // A log that fills in under 10 s does not roll.
  rolling: [
    0,
    ({ finish }) => ({
      args: { command: `seq 100000; sleep 12; seq 100001 ${ROLLING_LINES}; ${finish}`, waitFor: "1" },
    }),
  ],
  kept: [
    0,
    ({ finish, random }) => ({
      args: {
        command: `echo UP; ${waitUntil(SWITCHED)}; ${finish}`,
        waitFor: "UP",
        stdin: random.pick([undefined, "pipe", "pty"]),
      },
    }),
  ],
  "ended while away": [
    0,
    ({ id, finish }) => ({ args: { command: `${waitUntil(gateOf(id))}; ${finish}`, detach: true, timeout: 600 } }),
  ],
};
const WEIGHTED = Object.entries(KINDS).flatMap(([kind, [weight]]) => Array<string>(weight).fill(kind));
export const COMMON_KINDS = [...new Set(WEIGHTED)];

let planned = 0;

export function planTask(random: Random, kind = random.pick(WEIGHTED)): Planned {
  const name = `t${++planned}`;
  const code = random.pick([0, 0, 0, 1, 2, 42, 127, 255]);
  const parts = { id: name, pause: `sleep ${random.below(400) / 1000}`, finish: `echo out''-${name}.; exit ${code}` };
  const { args, next = [], ...rest } = KINDS[kind][1]({ ...parts, random });
  const calls: Call[] = [...(rest.dependency?.calls ?? []), ["bash", { ...args, name }], ...next];
  return { name, kind, end: `exited (code ${code})`, token: rest.end ? "" : `out-${name}.`, calls, later: [], ...rest };
}

/** Tasks that run until their session ends. The service does so unless it is kept. */
export const LASTING_JOBS: Call[] = [
  ["bash", { ...job("timeout 900 sleep 900; true"), name: "lasting-job" }],
  ["bash", { command: "sleep 900 & echo left", name: "lasting-leftover" }],
];
export const LASTING_SERVICE: Call = ["bash", { command: "echo up; sleep 900", stdin: "pty", name: "lasting-pty" }];
