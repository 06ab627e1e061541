import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

/** Tells the person each thing once, as soon as there is a session to say it in. */
export class Warnings {
  readonly #messages = new Set<string>();
  #show: ((message: string) => void) | undefined;

  showOn({ hasUI, ui }: ExtensionContext): void {
    this.#show = (message) => {
      const text = `pi-bg-streams: ${message.replace(/\p{Cc}/gu, " ")}`;
      if (hasUI) ui.notify(text, "warning");
      else console.error(text);
    };
    for (const message of this.#messages) this.#show(message);
  }

  add(message: string): void {
    if (this.#messages.has(message)) return;
    this.#messages.add(message);
    this.#show?.(message);
  }
}

/** What to tell the person if another extension has `/bg`. That can happen in the middle of a session. */
export function commandConflict(pi: ExtensionAPI): string | undefined {
  const commands = pi.getCommands().filter(({ name }) => /^bg:\d+$/.test(name));
  const owners = commands.map(({ name, sourceInfo }) => `/${name} is from ${sourceInfo.path}`).join(", ");
  return owners ? `Another extension also has /bg: ${owners}. Use those names, or remove one extension.` : undefined;
}
