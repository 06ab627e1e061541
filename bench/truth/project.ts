// A tool's scratch repository, and the truth about it: what the code is now, and what the tool has seen of it.
import { execFile } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import type { Home } from "../../test/support/home.ts";
import { WAIT_SECONDS } from "./homes.ts";
import { MODULES } from "./install.ts";
import { Log } from "./log.ts";
import { fetchPage, freePort } from "./pages.ts";
import type { Fault, Part, Revision, Tool } from "./tool.ts";

const IGNORED = "node_modules\ndist\n.next\n.turbo\n__pycache__";
/** A tool that has neither printed nor taken up a change for this long is taken to have dropped it. */
const DROPPED_AFTER_MS = 6000;

export type Source = Part & { port: number; url?: string; revision: Revision };
const textIn = (path: string) => (existsSync(path) ? readFileSync(path, "utf8") : "");

export class Project {
  readonly log = new Log();
  readonly sources: Source[] = [];
  readonly tool: Tool;
  readonly home: Home;
  readonly #seen: string;
  #versions = 0;
  /** When the code last changed, or the tool was started. */
  stirredAt = 0;

  constructor(tool: Tool, home: Home) {
    this.tool = tool;
    this.home = home;
    this.#seen = join(home.root, "seen");
  }

  async create() {
    const { parts, files, linksModules } = this.tool;
    for (const part of parts) {
      const port = await freePort();
      const url = part.page && `http://127.0.0.1:${port}${part.page}`;
      this.sources.push({ ...part, port, url, revision: this.newRevision() });
    }
    for (const [path, text] of Object.entries({ ".gitignore": IGNORED, "package.json": { private: true }, ...files })) {
      this.write(path, `${this.#fill(typeof text === "string" ? text : JSON.stringify(text))}\n`);
    }
    for (const source of this.sources) this.write(source.path, this.textOf(source, source.revision));
    if (linksModules) symlinkSync(MODULES, join(this.home.cwd, "node_modules"));
    await this.shell(`git init -q && git config user.name Driver && git config user.email driver@example.invalid &&
      git config gc.auto 0 && git add -A && git commit -qm Begin`);
  }

  #fill = (text: string, { port } = this.sources[0]) =>
    text.replaceAll("%SEEN%", this.#seen).replaceAll("%PORT%", String(port));

  get command() {
    return this.#fill(this.tool.command);
  }

  get servers() {
    return this.sources.filter(({ url }) => url);
  }

  get isBroken() {
    return this.sources.some(({ revision }) => revision.fault);
  }

  newRevision = (fault?: Fault, ms = 0): Revision => ({
    version: `rev_${String(++this.#versions).padStart(4, "0")}`,
    fault,
    ms,
  });

  textOf = (source: Source, revision: Revision) => `${source.line(revision)}\n${this.#fill(source.rest, source)}\n`;

  write(path: string, text: string) {
    mkdirSync(dirname(join(this.home.cwd, path)), { recursive: true });
    writeFileSync(join(this.home.cwd, path), text);
  }

  shell = (script: string, ...args: string[]) =>
    promisify(execFile)("/bin/sh", ["-c", script, "sh", ...args], { cwd: this.home.cwd, env: this.home.env });

  /** Keeps the driver from blaming the extension for a change that it failed to make. */
  checkFiles() {
    for (const source of this.sources) {
      if (textIn(join(this.home.cwd, source.path)) !== this.textOf(source, source.revision))
        throw new Error(`${source.path} is not at ${source.revision.version}.`);
    }
  }

  /** Whether the tool has built, run or complained of this file as it is now. */
  wasSeen = ({ revision: { version }, built }: Source) =>
    textIn(this.#seen).includes(version) ||
    this.log.includes(version) ||
    Boolean(built && textIn(join(this.home.cwd, built)).includes(version));

  get unseen() {
    return this.sources.filter((source) => !this.wasSeen(source));
  }

  /** Whether this file, as it is now, began to listen in that time. Only Node's servers record it. */
  listenedBetween = ({ revision: { version } }: Source, from: number, to: number) =>
    [...textIn(this.#seen).matchAll(new RegExp(`listened ${version} (\\d+)`, "g"))].some(
      ([, at]) => Number(at) >= from && Number(at) <= to,
    );

  /** Does what a browser would for a tool that compiles on request. A hasty one is answered from the cache. */
  async requestPages() {
    for (const source of this.tool.onRequest && !this.tool.isUnvisited ? this.unseen : []) {
      for (const end = Date.now() + DROPPED_AFTER_MS; !this.wasSeen(source) && Date.now() < end; ) {
        const { text } = await fetchPage(source.url, 3000 * WAIT_SECONDS);
        if (text.includes(source.revision.version)) appendFileSync(this.#seen, `${source.revision.version}\n`);
        else await sleep(200);
      }
    }
  }

  /** Waits until the tool has done all that it is going to do. */
  async settle() {
    const longest = Math.max(...this.sources.map(({ revision }) => revision.ms));
    for (const end = Date.now() + 1000 * WAIT_SECONDS; Date.now() < end; await sleep(50)) {
      const quiet = Date.now() - Math.max(this.log.lastAt(), this.stirredAt);
      const hasReacted = this.unseen.length === 0 && this.log.lastAt() > this.stirredAt;
      if (quiet > longest + (hasReacted ? 1000 : DROPPED_AFTER_MS)) return;
    }
  }

  /** Whether every server comes to answer with the code as it is now. */
  async comesUp(ms = DROPPED_AFTER_MS) {
    const end = Date.now() + ms;
    for (const { url, revision } of this.servers) {
      while ((await fetchPage(url, ms)).version !== revision.version) {
        if (Date.now() > end) return false;
        await sleep(100);
      }
    }
    return true;
  }
}
