import type { RoundSign, SignKind } from "./signs.ts";

/** A page of a Vite dev server that has to be loaded, since Vite compiles only what is requested. */
export interface VitePage {
  /** The server's address, as it printed it. */
  readonly url: string;
  /** The files that it has named since the page last loaded well, from that address. */
  readonly files: readonly string[];
}

/** What loading a page showed. */
export interface PageLoad {
  readonly verdict: "passed" | "failed";
  readonly text: string;
}

/** A load that tells something of a round. */
export interface ShownLoad extends PageLoad {
  /** When it was asked for, if that was for a change which Vite did not name. */
  readonly askedAt?: number | undefined;
}

const OLD_CONFIG: PageLoad = { verdict: "failed", text: "its last restart failed, so it runs on its old config" };
const BANNER = /\bVITE v\d.* ready in /;
const ADDRESS = /\bLocal: +(https?:\/\/\S+\/)$/;
const TAG = /\[vite\] (?:\((\w+)\) )?/;
/** Vite's scan for packages, and its reading of its config, fail with these words and no tag. */
const OWN_FAILURE = /\bBuild failed with \d+ errors?:$/;
const NAMED = /\b(?:page reload|hmr update) (.*)/;
const FILE = /^\/?([^\s?]+\.\w+)/;
const MOST_FILES = 64;
/** A line of these kinds that is not Vite's comes from a type checker, a test runner or another server. */
const OF_A_TOOL = new Set<SignKind | undefined>([
  "start",
  "change",
  "restart",
  "built",
  "rebuilt",
  "listening",
  "counts",
  "tested",
  "failed",
  "died",
  "exited",
]);

/** Reads from a log when Vite's page has to be loaded. */
export class ViteLog {
  /** A new value for each start and each change, until it has been loaded. */
  page: VitePage | undefined;
  /** The log also tells of code that the page does not show, so a good load is no pass. */
  #hasOtherCode = false;
  #isVite = false;
  #url: string | undefined;
  #files: string[] = [];
  #hasOldConfig = false;
  #askedAt: number | undefined;

  get isServing(): boolean {
    return this.#url !== undefined;
  }

  /** `text` is the line without its prefix. */
  hear(whole: string, text: string, sign: RoundSign | undefined): void {
    if (!sign) return;
    const [tag, environment = "client"] = TAG.exec(whole) ?? [];
    const isBanner = BANNER.test(text);
    const [, url] = (this.#isVite && ADDRESS.exec(text)) || [];
    this.#isVite ||= isBanner;
    this.#url = url ?? this.#url;
    const isOwn = tag !== undefined || url !== undefined || OWN_FAILURE.test(text);
    this.#hasOtherCode ||= isOwn ? environment !== "client" : !isBanner && OF_A_TOOL.has(sign.kind);
    if (isOwn && sign.kind === "listening") this.#hasOldConfig = false;
    this.#hasOldConfig ||= isOwn && text.endsWith("server restart failed");
    // A load under way would speak of the server from before the restart.
    if (isOwn && sign.kind === "restart") this.page = undefined;
    if (!isOwn || !this.#url || (sign.kind !== "reload" && sign.kind !== "listening")) return;
    const named = (NAMED.exec(whole)?.[1] ?? "").split(", ").flatMap((name) => FILE.exec(name)?.[1] ?? []);
    const earlier = sign.kind === "reload" ? this.#files : [];
    this.#files = [...new Set([...earlier, ...named])].slice(-MOST_FILES);
    this.#ask();
  }

  /** Files have changed, and Vite has said nothing. */
  checkAgain(now: number): void {
    this.#ask(now);
  }

  /** Gives what the load says of the round, if anything. */
  loaded(load: PageLoad | undefined, hadFailed: boolean): ShownLoad | undefined {
    const askedAt = this.#askedAt;
    this.page = undefined;
    if (load?.verdict === "failed") return { ...load, askedAt };
    if (this.#hasOldConfig) return { ...OLD_CONFIG, askedAt };
    if (!load) return undefined;
    this.#files = [];
    // Vite may not have noticed a change that it did not name, and then serves the code from before it.
    const mayBeOld = askedAt !== undefined && !hadFailed;
    return this.#hasOtherCode || mayBeOld ? undefined : { ...load, askedAt };
  }

  #ask(at?: number): void {
    this.page = this.#url === undefined ? undefined : { url: this.#url, files: this.#files };
    this.#askedAt = at;
  }
}
