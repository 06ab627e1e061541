import { type Request, textOf } from "../../test/support/model.ts";
import type { Count, Tally } from "./tally.ts";
import type { Planned } from "./tasks.ts";

type Mishap = "deleted logs" | "full disk";

interface Account extends Planned {
  /** A result said that it runs on, so its end is owed. */
  started?: boolean;
  /** A result already gave its end. */
  told?: boolean;
  /** Esc came before the call that started it had returned. */
  wasAborted?: boolean;
  notices: number;
  reachedModel?: boolean;
  mishaps: Set<Mishap>;
  /** How the last result about it began, to explain a lost notice. */
  lastResult?: string;
  /** The versions that the model has written, or is writing, to a watcher's source. */
  versions: Set<number>;
  /** What another extension has heard of it, by channel. */
  heard: string[];
  /** The model's kill found it running. */
  wasKilled?: boolean;
}

interface Begun {
  account: Account | undefined;
  /** The version that this call writes to a watcher's source. */
  version?: number;
  /** For a call with `*`: the tasks that surely ran when it began. */
  running?: Account[];
}

/** The model's kill of these may come before or after their own end. */
const RACES_A_KILL = ["killed", "killed in a crash loop"];
const STATE_WORDS = /exited \(code \d+\)|killed \([\w ]+\)|exit unknown|disconnected/;

/** The end that a structured result gives, in a notice's words. */
function endIn({ state, exit_code, reason }) {
  if (exit_code !== undefined) return `exited (code ${exit_code})`;
  return state === "killed" ? `killed (${reason})` : state === "unknown" ? "exit unknown" : undefined;
}

/** Keeps its own account of one round's tasks, from Pi's events and the model's requests alone. */
export class Ledger {
  readonly #tally: Tally;
  readonly #round: string;
  readonly #open = new Map<string, Account>();
  readonly #calls = new Map<string, Begun>();

  constructor(tally: Tally, round: string) {
    this.#tally = tally;
    this.#round = round;
  }

  fault(kind: Count, detail: string) {
    this.#tally.faults.add(kind);
    console.error(`${this.#round}: ${kind}: ${detail.slice(0, 3000)}`);
  }

  /** Counts a check as made, and as a fault unless `isRight`. */
  check(what: string, isRight: boolean, kind: Count, detail: string) {
    this.#tally.checked.add(what);
    if (!isRight) this.fault(kind, detail);
  }

  expect(task: Planned) {
    if (task.dependency) this.expect(task.dependency);
    this.#open.set(task.name, { ...task, notices: 0, mishaps: new Set(), versions: new Set([0]), heard: [] });
  }

  suffer(mishap: Mishap) {
    for (const account of this.#open.values()) account.mishaps.add(mishap);
  }

  /** Esc may kill any task whose start has not returned, even as that call returns. */
  abort() {
    for (const account of this.#open.values()) account.wasAborted ||= !account.started;
  }

  /** The person or another extension has started it, so no result says so. */
  startedForUser(name: string) {
    const account = this.#open.get(name);
    account.started = true;
    this.#tally.ran.add(account.kind);
  }

  /** Its gate is about to be made. */
  letGo({ name }: Planned) {
    this.#open.get(name).isGated = false;
  }

  wasKilled = ({ name }: Planned) => this.#open.get(name)?.wasKilled;
  hasWholeLog = ({ name }: Planned) => this.#open.get(name)?.mishaps.size === 0;
  hasStarted = ({ name }: Planned) => this.#open.get(name)?.started;
  isUnharmed = ({ name }: Planned) =>
    ((account) => account?.mishaps.size === 0 && !account.wasAborted)(this.#open.get(name));

  onRequest({ body }: Request) {
    for (const message of body.messages.filter(({ role }) => role === "user")) {
      for (const [, name] of textOf(message).matchAll(/^bg-\d+ \((t\d+)\)(?: \[\w+\])? (?:exit|killed)/gm)) {
        const account = this.#open.get(name);
        if (account) account.reachedModel = true;
      }
    }
  }

  onEvent(event) {
    if (event.type === "extension_error") this.fault("crashes", JSON.stringify(event));
    if (event.type === "tool_execution_start") this.#calls.set(event.toolCallId, this.#onCall(event.args));
    if (event.type === "tool_execution_end") this.#onResult(this.#calls.get(event.toolCallId), event);
    if (event.type === "message_end" && event.message.customType === "bg-notice") this.#onNotice(event.message);
  }

  /** A reply to another extension's request, or the end that `bg:task` has announced to it. */
  onHeard({ channel, name, task, error }) {
    const account = this.#open.get(name);
    if (!account) return;
    account.heard.push(channel);
    if (error) {
      if (!account.mishaps.has("full disk")) this.fault("wrong answers to extensions", `${channel} ${name}: ${error}`);
    } else if (channel === "bg:start") this.startedForUser(name);
    else if (account.requests)
      this.#checkEnd(account, endIn({ ...task, exit_code: task.exitCode }), `${channel}: ${JSON.stringify(task)}`);
  }

  /** The tasks whose end has yet to reach the model. */
  owed() {
    return [...this.#open.values()].filter(({ started, told, reachedModel }) => started && !told && !reachedModel);
  }

  close() {
    for (const { name, kind, mishaps, notices, lastResult } of this.owed())
      this.fault("lost notices", `${name} (${[kind, ...mishaps]}), with ${notices} notices, after ${lastResult}`);
    for (const { name, kind, requests, started, heard, mishaps } of this.#open.values()) {
      if (!requests) continue;
      const due = [...requests.map(({ channel }) => channel), ...(started ? ["bg:task"] : [])];
      const detail = `${name} (${[kind, ...mishaps]}) heard ${heard}, not ${due}`;
      this.check(
        "extensions' tasks",
        `${heard.toSorted()}` === `${due.toSorted()}`,
        "wrong answers to extensions",
        detail,
      );
    }
    this.#open.clear();
    this.#calls.clear();
  }

  #onCall({ name, id, path, content, command }): Begun {
    const [, version, watcher] = /^(?:echo )?(\d+)\s>(t\d+)\.src$/.exec(path ? `${content}>${path}` : command) ?? [];
    const account = this.#open.get(name ?? id ?? watcher);
    if (id === "*") return { account, running: [...this.#open.values()].filter((it) => it.started && it.isGated) };
    if (!version) return { account };
    account?.versions.add(Number(version));
    return { account, version: Number(version) };
  }

  #onResult({ account, version, running }: Begun, { toolName, result, isError }) {
    if (running) return this.#onResultForAll(running, toolName, result);
    if (!account) return;
    if (version) return void (isError && account.versions.delete(version));
    const [data, text] = [result.structuredContent, textOf(result)];
    if (!data) return this.#onRefusal(account, toolName, text);
    if (toolName === "bash") this.#tally.ran.add(account.kind);
    if (data.round?.fresh) this.#checkFresh(account, `${text}\n${data.output}`);
    if (toolName === "bash" && account.kind === "idle" && account.mishaps.size === 0)
      this.check("idle commands", text.includes("It is idle"), "missed promotions", `${account.name}: ${text}`);
    this.#onFacts(account, toolName, data, text);
  }

  #onResultForAll(running: Account[], toolName: string, result) {
    const [tasks, text] = [result.structuredContent?.tasks, textOf(result)];
    if (!tasks) return void (/aborted/i.test(text) || this.fault("crashes", `${toolName} *: ${text}`));
    for (const { name, kind, mishaps, wasAborted } of running) {
      if (mishaps.has("full disk") || wasAborted) continue;
      const isThere = tasks.some((task) => task.name === name);
      this.check("tasks under *", isThere, "tasks missed by *", `${name} (${[kind, ...mishaps]}): ${text}`);
    }
    // One task's lost log says nothing about the next task's.
    const parts = text.split(/^(?=bg-\d+ \(t\d+\): )/m);
    for (const data of tasks) {
      const account = this.#open.get(data.name);
      const own = parts.find((part) => part.startsWith(`${data.task_id} `)) ?? text;
      // They share a page, so one may have ended with output to spare.
      if (account && !data.remaining_bytes) this.#onFacts(account, toolName, data, own);
    }
  }

  /** What a result says of one task. */
  #onFacts(account: Account, toolName: string, data, text: string) {
    account.lastResult = `${toolName} (${data.state}): ${text.slice(0, 200)}`;
    if (data.output?.includes(account.token)) account.token = "";
    const end = endIn(data);
    if (toolName === "bash" && !end) account.started = true;
    if (!end) return;
    if (end === "killed (killed by agent)" && (RACES_A_KILL.includes(account.kind) || end === account.end)) {
      account.told = account.wasKilled = true;
      return;
    }
    this.#checkEnd(account, end, text);
    this.#checkRestarts(account, end, data.restarts ?? 0, text);
    if (data.output === undefined || (account.mishaps.has("deleted logs") && text.includes("log unavailable"))) return;
    if (!account.told && !account.notices) this.#checkOutput(account, end, text, text);
    account.told = true;
  }

  /** A call that threw. Only Esc, a full disk or a dependency may keep a command from giving a result. */
  #onRefusal(account: Account, tool: string, text: string) {
    if (tool !== "bash" || /aborted/i.test(text)) return;
    if (account.mishaps.has("full disk") && /ENOSPC|no space|log write failed/i.test(text)) return;
    const end = STATE_WORDS.exec(text)?.[0];
    if (!end) return this.fault("crashes", `${account.name} (${[account.kind, ...account.mishaps]}): ${text}`);
    this.#tally.ran.add(account.kind);
    account.told = true;
    this.#checkEnd(account, end, text);
  }

  #onNotice({ content, details }) {
    for (const { kind, headline, outputAt, outputLength } of details.items) {
      if (kind !== "ended") continue;
      const account = this.#open.get(/^bg-\d+ \((t\d+)\)/.exec(headline)?.[1]);
      if (!account || account.told || ++account.notices > 1) {
        this.fault("doubled notices", headline);
        continue;
      }
      const end = STATE_WORDS.exec(headline)?.[0];
      this.#checkEnd(account, end, headline);
      this.#checkRestarts(account, end, Number(/, (\d+) restart/.exec(headline)?.[1] ?? 0), headline);
      if (outputLength === 0 && content.includes("did not fit")) continue;
      const entry = content.slice(content.indexOf(headline)).split("\n\n")[0];
      this.#checkOutput(account, end, content.slice(outputAt, outputAt + outputLength), entry);
    }
  }

  #checkEnd({ name, kind, end: expected, mishaps, dependency, wasAborted }: Account, end: string, text: string) {
    const before = this.#open.get(dependency?.name);
    const allowed = [
      expected,
      wasAborted && "killed (killed by user)",
      mishaps.has("full disk") && "killed (log write failed)",
      mishaps.has("deleted logs") && kind === "rolling" && "killed (log limit passed)",
      mishaps.size > 0 && kind.startsWith("stack") && "killed (dependency failed)",
      mishaps.size > 0 && kind === "stack job" && "killed (killed by user)",
      before && (!before.started || before.mishaps.has("full disk")) && "killed (dependency failed)",
    ];
    if (!allowed.includes(end))
      this.fault("wrong exit codes", `${name} (${[kind, ...mishaps]}), not ${expected}: ${text}`);
  }

  #checkRestarts({ name, crashes, mishaps }: Account, end: string, restarts: number, text: string) {
    if (crashes && end.startsWith("exited"))
      this.check(
        "restart counts",
        restarts === crashes,
        "wrong restarts",
        `${[name, ...mishaps]}, not ${crashes}: ${text}`,
      );
  }

  /** Output may be missing only where the log was harmed, and the text says that it is. */
  #checkOutput({ name, kind, token, mishaps }: Account, end: string, output: string, text: string) {
    if (output.includes(token) || !end.startsWith("exited")) return;
    if (mishaps.size > 0 && /log unavailable|\blost\b|output is missing/.test(text)) return;
    this.fault("missing output", `${name} (${[kind, ...mishaps]}): ${text}`);
  }

  #checkFresh({ name, versions, mishaps }: Account, text: string) {
    const built = [...text.matchAll(/version (\d+)/g)].map(([, version]) => Number(version));
    if (built.length === 0) return;
    this.#tally.checked.add("fresh verdicts");
    const newest = Math.max(...versions);
    if (Math.max(...built) < newest)
      this.fault("stale verdicts given as fresh", `${[name, ...mishaps]} was at version ${newest}: ${text}`);
  }
}
