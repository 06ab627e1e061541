import { basename, dirname, extname, normalize } from "node:path";
import type { ExtensionAPI, SourceInfo, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { unsupported } from "./unsupported.ts";

// Sandboxes work by registering `bash`, so another extension's is never displaced unless the person allows that.
// Loaded at start-up, so nothing here imports the streams.

/** It hands us its commands through `bash:delegate` and `bg:register`. */
const DELEGATES = ["pi-ssh-remote"];

const CANNOT_STEP_ASIDE = unsupported(
  "Nothing runs in the background, because a sandbox that provides the bash tool would go unnoticed",
);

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
  /** Without that sign, every use needs a look. */
  #seesRebuilds = false;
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
    else if (!this.#registerCompanions()) this.#switchOff(CANNOT_STEP_ASIDE);
    else {
      this.#pi.registerTool(this.#bash);
      this.#isStale = false;
      this.#setHidden(false);
      this.#seesRebuilds = this.#isStale;
      this.#isStale = !this.#seesRebuilds || this.#rival() !== undefined;
    }
  }

  /** Returns whether Pi reads a definition's name anew at each rebuild. If not, our `bash` could never step aside. */
  #registerCompanions(): boolean {
    const [first, ...others] = this.#companions as [ToolDefinition, ...ToolDefinition[]];
    let reads = 0;
    const name = { enumerable: true, get: () => ++reads && first.name };
    this.#pi.registerTool(Object.defineProperties({ ...first }, { name }));
    const readsAtFirst = reads;
    for (const tool of others) this.#pi.registerTool(tool);
    return reads > readsAtFirst;
  }

  /** Why our tools are off, if they are. An extension can register `bash` at any time, so ask before every use. */
  refusal(): string | undefined {
    if (this.#refusal) return this.#refusal;
    const rival = this.#rival() ?? (this.#isStale ? this.#displacedRival() : undefined);
    if (rival) this.#yieldTo(rival);
    return this.#refusal;
  }

  #isRegistered({ name, description }: ToolDefinition): boolean {
    return this.#pi.getAllTools().some((tool) => tool.name === name && tool.description === description);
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
    const isStuck = this.#isRegistered({ ...this.#bash, name: "bash" });
    this.#setHidden(false);
    if (this.#pi.getActiveTools().join() !== active.join()) this.#pi.setActiveTools(active);
    this.#isStale = !this.#seesRebuilds;
    if (isStuck) this.#switchOff(CANNOT_STEP_ASIDE);
    return rival && !this.#mayReplace(rival) ? rival : undefined;
  }

  /** Registering any tool again makes Pi rebuild them all. */
  #setHidden(isHidden: boolean): void {
    this.#isHidden = isHidden;
    this.#pi.registerTool(this.#companions[0] as ToolDefinition);
  }

  #switchOff(refusal: string): void {
    this.#refusal = refusal;
    if (!this.#companions.some((tool) => this.#isRegistered(tool))) return;
    const active = this.#pi.getActiveTools().filter((name) => !this.#companions.some((tool) => tool.name === name));
    this.#setHidden(true);
    this.#pi.setActiveTools(active);
  }

  #yieldTo(rival: SourceInfo): void {
    const order = "load pi-bg-streams before it (earlier in `packages`)";
    const name = rival.origin === "package" ? rival.source : rival.path;
    const remedy = this.#mayReplace(rival)
      ? order
      : `add ${JSON.stringify(name)} to the setting backgroundBash.replaceBashOf and ${order}`;
    this.#switchOff(
      `${rival.path} provides the bash tool, and may be a sandbox, so nothing runs in the background. To replace it, ${remedy}. Or remove one of the two.`,
    );
  }
}
