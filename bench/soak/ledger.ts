import { type Request, textOf } from "../../test/support/model.ts";
import type { Planned } from "./tasks.ts";

const COUNTS = [
  "lost notices",
  "doubled notices",
  "wrong exit codes",
  "missing output",
  "surviving processes",
  "leaked descriptors",
  "crashes",
] as const;

interface Account extends Planned {
  /** A result said that it runs on, so its end is owed. */
  started?: boolean;
  /** A result already gave its end. */
  told?: boolean;
  notices: number;
  reachedModel?: boolean;
  logDeleted?: boolean;
}

/** Keeps its own account of every task, from Pi's events and the model's requests alone. */
export class Ledger {
  readonly faults = Object.fromEntries(COUNTS.map((name) => [name, 0]));
  readonly ran: Record<string, number> = {};
  readonly #open = new Map<string, Account>();
  readonly #calls = new Map<string, Account | undefined>();

  get total() {
    return Object.values(this.ran).reduce((sum, count) => sum + count, 0);
  }

  fault(kind: (typeof COUNTS)[number], detail: string) {
    this.faults[kind]++;
    console.error(`${kind}: ${detail}`);
  }

  expect(task: Planned) {
    this.#open.set(task.name, { ...task, notices: 0 });
  }

  logsDeleted() {
    for (const account of this.#open.values()) account.logDeleted = true;
  }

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
    if (event.type === "tool_execution_start")
      this.#calls.set(event.toolCallId, this.#open.get(event.args.name ?? event.args.id));
    if (event.type === "tool_execution_end")
      this.#onResult(this.#calls.get(event.toolCallId), event.toolName, event.result);
    if (event.type === "message_end" && event.message.customType === "bg-notice") this.#onNotice(event.message);
  }

  /** The tasks whose end has yet to reach the model. */
  owed() {
    return [...this.#open.values()].filter(({ started, told, reachedModel }) => started && !told && !reachedModel);
  }

  close() {
    for (const { name, kind } of this.owed()) this.fault("lost notices", `${name} (${kind})`);
    this.#open.clear();
    this.#calls.clear();
  }

  #onResult(account: Account | undefined, tool: string, result) {
    const data = result.structuredContent;
    if (!account || !data) return;
    if (tool === "bash") this.ran[account.kind] = (this.ran[account.kind] ?? 0) + 1;
    if (data.output?.includes(account.token)) account.token = "";
    if (tool === "bash" && data.exit_code === undefined) account.started = true;
    if (data.reason === "killed by agent") account.told = true;
    if (data.exit_code === undefined) return;
    if (data.exit_code !== account.code) this.fault("wrong exit codes", `${account.name}: ${textOf(result)}`);
    if (data.output === undefined || (account.logDeleted && textOf(result).includes("log unavailable"))) return;
    account.told = true;
    if (account.token && !account.logDeleted) this.fault("missing output", `${account.name}: ${textOf(result)}`);
  }

  #onNotice({ content, details }) {
    for (const { kind, headline, outputAt, outputLength } of details.items) {
      if (kind !== "ended") continue;
      const account = this.#open.get(/^bg-\d+ \((t\d+)\)/.exec(headline)?.[1]);
      if (!account || account.told || ++account.notices > 1) {
        this.fault("doubled notices", headline);
        continue;
      }
      if (!headline.includes(`exited (code ${account.code})`)) this.fault("wrong exit codes", headline);
      const isExcused = outputLength === 0 && (account.logDeleted || content.includes("did not fit"));
      const output = content.slice(outputAt, outputAt + outputLength);
      if (!output.includes(`out-${account.name}.`) && !isExcused)
        this.fault("missing output", `${headline}\n${output}`);
    }
  }
}
