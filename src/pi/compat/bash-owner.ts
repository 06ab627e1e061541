import { basename, dirname, extname, normalize } from "node:path";
import type { ExtensionAPI, SourceInfo, ToolDefinition } from "@earendil-works/pi-coding-agent";

// Sandboxes work by registering `bash`, so another extension's is never displaced unless the person allows that.
// Loaded at start-up, so nothing here imports the streams.

/** It hands us its commands through `bash:delegate` and `bg:register`. */
const DELEGATES = ["pi-ssh-remote"];

/** What a person might call an extension: its path, its file or folder, or its package. */
function namesOf({ path, source, origin, baseDir }: SourceInfo): string[] {
  const file = basename(path, extname(path));
  const folder = dirname(path).replace(/[/\\](src|dist)$/, "");
  const spec = origin === "package" ? source.replace(/^\w+:/, "").replace(/(.)@[^/]*$/, "$1") : path;
  const names = [
    path,
    basename(path),
    spec,
    basename(spec),
    ...(/^index\b/.test(file) ? [folder, basename(folder)] : [file]),
  ];
  return origin === "package" ? [...names, source, basename(baseDir ?? spec)] : names;
}

const comparable = (name: string): string =>
  normalize(name.trim())
    .replace(/[/\\]$/, "")
    .toLowerCase();

/** Registers our tools, and keeps them off while another extension provides `bash`. */
export class BashOwner {
  readonly #pi: ExtensionAPI;
  readonly #replaceable: readonly string[];
  readonly #bash: ToolDefinition;
  readonly #companions: readonly ToolDefinition[];
  readonly #isDelegate: (path: string) => boolean;
  /** Pi has rebuilt its tools since the last look, so an extension may have registered one. */
  #isStale = true;
  #isHidden = false;
  #refusal: string | undefined;

  constructor(
    pi: ExtensionAPI,
    tools: readonly ToolDefinition[],
    replaceBashOf: readonly string[],
    isDelegate: (path: string) => boolean,
  ) {
    const [bash, ...companions] = tools as [ToolDefinition, ...ToolDefinition[]];
    this.#pi = pi;
    this.#replaceable = [...replaceBashOf, ...DELEGATES].map(comparable);
    this.#companions = companions;
    this.#isDelegate = isDelegate;
    // The extension that loads first wins a name, and Pi can neither list the losers nor unregister a tool. But it
    // drops a definition whose name is taken, so ours steps aside by answering to the name of one of our other tools.
    this.#bash = Object.defineProperties(
      { ...bash },
      {
        name: { enumerable: true, get: () => (this.#isHidden ? companions[0]?.name : bash.name) },
        promptSnippet: {
          enumerable: true,
          get: () => {
            this.#isStale = true;
            return bash.promptSnippet;
          },
        },
      },
    );
  }

  register(): void {
    const rival = this.#rival();
    if (rival && !this.#mayReplace(rival)) this.#yieldTo(rival);
    else {
      for (const tool of [...this.#companions, this.#bash]) this.#pi.registerTool(tool);
      this.#isStale = this.#rival() !== undefined;
    }
  }

  /** Why our tools are off, if they are. An extension can register `bash` at any time, so ask before every use. */
  refusal(): string | undefined {
    if (this.#refusal) return this.#refusal;
    const rival = this.#rival() ?? (this.#isStale ? this.#displacedRival() : undefined);
    if (rival) this.#yieldTo(rival);
    return this.#refusal;
  }

  /** The extension whose `bash` is in force, unless it is Pi's own or ours. */
  #rival(): SourceInfo | undefined {
    const bash = this.#pi.getAllTools().find(({ name }) => name === "bash");
    return bash?.sourceInfo.source === "builtin" || bash?.description === this.#bash.description
      ? undefined
      : bash?.sourceInfo;
  }

  #mayReplace(rival: SourceInfo): boolean {
    return this.#isDelegate(rival.path) || namesOf(rival).some((name) => this.#replaceable.includes(comparable(name)));
  }

  /** One that loaded after us, and that we may not replace. */
  #displacedRival(): SourceInfo | undefined {
    const active = this.#pi.getActiveTools();
    this.#setHidden(true);
    const rival = this.#rival();
    this.#setHidden(false);
    if (this.#pi.getActiveTools().join() !== active.join()) this.#pi.setActiveTools(active);
    this.#isStale = false;
    return rival && !this.#mayReplace(rival) ? rival : undefined;
  }

  /** Registering any tool again makes Pi rebuild them all. */
  #setHidden(isHidden: boolean): void {
    this.#isHidden = isHidden;
    this.#pi.registerTool(this.#companions[0] as ToolDefinition);
  }

  #yieldTo(rival: SourceInfo): void {
    const ours = this.#companions.map(({ name }) => name);
    const active = this.#pi.getActiveTools().filter((name) => !ours.includes(name));
    if (this.#pi.getAllTools().some(({ description }) => description === this.#companions[0]?.description)) {
      this.#setHidden(true);
      this.#pi.setActiveTools(active);
    }
    const order = "load pi-bg-streams before it (earlier in `packages`)";
    const name = rival.origin === "package" ? rival.source : rival.path;
    const remedy = this.#mayReplace(rival)
      ? order
      : `add ${JSON.stringify(name)} to the setting backgroundBash.replaceBashOf and ${order}`;
    this.#refusal = `${rival.path} provides the bash tool, and may be a sandbox, so nothing runs in the background. To replace it, ${remedy}. Or remove one of the two.`;
  }
}
