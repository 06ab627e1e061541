import {
  createBashToolDefinition,
  type EntryRenderer,
  keyHint,
  type MessageRenderer,
  type Theme,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { type Component, truncateToWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { withoutAdvice } from "../wording/advice.ts";
import type { NoticeDetails, OwnEnd, ReplyView, Tone } from "../wording/chat-details.ts";

// Loaded at start-up, to draw a resumed session, so nothing here imports the streams.

type Renderers = Pick<ToolDefinition, "renderCall" | "renderResult">;

const PREVIEW_LINES = 5;
export const MARKS: Record<Tone, string> = { success: "✓", error: "✗", warning: "■", accent: "●", muted: "·" };

/** Arguments come from the model, and a session file from anywhere. Neither may send the terminal control characters. */
const withoutControls = (text: string): string =>
  text
    .toWellFormed()
    .replaceAll("\t", "   ")
    .replace(/[^\P{Cc}\n]/gu, "");

/** Lines that depend only on the width, worked out once for each. */
function cachedComponent(draw: (width: number) => string[]): Component {
  let last: { width: number; lines: string[] } | undefined;
  return {
    render(width) {
      if (last?.width !== width) last = { width, lines: draw(width).map((line) => truncateToWidth(line, width, "…")) };
      return last.lines;
    },
    invalidate() {
      last = undefined;
    },
  };
}

const rowsOf = (text: string, width: number, wrap: boolean): string[] =>
  withoutControls(text)
    .split("\n")
    .flatMap((line) => (wrap ? wrapTextWithAnsi(line, Math.max(2, width)) : line.slice(0, width * 4).toWellFormed()));

const outputOf = (text: string, { outputAt, outputLength }: ReplyView): string =>
  text.slice(outputAt, outputAt + outputLength);

/** A coloured line about one task, and its output when expanded. */
function noticeLines(notice: Omit<OwnEnd, "version">, expanded: boolean, theme: Theme, width: number): string[] {
  const tone = notice.tone in MARKS ? notice.tone : "muted";
  const headline = rowsOf(notice.headline, width - 3, expanded);
  const output = expanded && notice.output ? rowsOf(notice.output, width - 3, true) : [];
  return [
    ...headline.map((row, index) => theme.fg(tone, ` ${index === 0 ? MARKS[tone] : " "} ${row}`)),
    ...output.map((row) => `   ${theme.fg("toolOutput", row)}`),
  ];
}

export const renderNotice: MessageRenderer<NoticeDetails> = ({ content, details }, { expanded }, theme) => {
  if (typeof content !== "string" || !Array.isArray(details?.items)) return undefined;
  const notices = details.items
    .filter(({ isRepeat }) => !isRepeat)
    .map((item) => ({ ...item, output: outputOf(content, item) }));
  return cachedComponent((width) => notices.flatMap((notice) => noticeLines(notice, expanded, theme, width)));
};

export const renderOwnEnd: EntryRenderer<OwnEnd> = ({ data }, { expanded }, theme) =>
  data?.version === 1 ? cachedComponent((width) => noticeLines(data, expanded, theme, width)) : undefined;

/** What makes a call special, as in `background · name web · waiting for "ready"`. */
function traitsOf(args: Record<string, unknown>): string {
  const trait = ([key, value]: [string, unknown]): string => {
    const shown = JSON.stringify(value).slice(0, 80);
    if (key === "waitFor") return `waiting for ${shown}`;
    if (key === "timeout" || key === "wait" || key === "every") return `${key} ${value}s`;
    if (key === "name" || key === "stdin" || key === "signal") return `${key} ${value}`;
    return value === true ? key : `${key} ${shown}`;
  };
  const special = Object.entries(args).filter(([key, value]) => value && key !== "command" && key !== "id");
  return withoutControls(special.map(trait).join(" · ")).replaceAll("\n", " ");
}

function callLines(name: string, args: Record<string, unknown>, theme: Theme, expanded: boolean): Component {
  const subject = name === "bash" ? `$ ${args.command ?? "…"}` : `${name} ${args.id ?? ""}`.trimEnd();
  const traits = traitsOf(args);
  const rows = withoutControls(subject).split("\n");
  const shown = expanded || rows.length <= 2 * PREVIEW_LINES ? rows : [...rows.slice(0, 2 * PREVIEW_LINES), "…"];
  const title = shown.map((row) =>
    theme.fg("toolTitle", theme.bold(expanded ? row : row.slice(0, 2000).toWellFormed())),
  );
  const text = title.join("\n") + (traits && theme.fg("muted", ` (${traits})`));
  return cachedComponent((width) => wrapTextWithAnsi(text, width));
}

function resultLines(text: string, view: ReplyView, theme: Theme, expanded: boolean, isError: boolean): Component {
  return cachedComponent((width) => {
    const output = view.outputLength > 0 ? rowsOf(outputOf(text, view), width, expanded) : [];
    const hidden = expanded ? 0 : Math.max(0, output.length - PREVIEW_LINES);
    const more = (): string =>
      theme.fg("muted", `… ${hidden} earlier lines, `) + keyHint("app.tools.expand", "to expand");
    const headline = rowsOf(withoutAdvice(view.headline), width, expanded || !view.headline.includes(" | "));
    return [
      ...headline.map((row) => theme.fg(isError ? "error" : "muted", row)),
      ...(hidden > 0 ? [more()] : []),
      ...output.slice(hidden).map((row) => theme.fg("toolOutput", row)),
    ];
  });
}

let builtIn: Renderers | undefined;

/** A foreground result is drawn by Pi's own bash. Ours are a headline and the output, without the model's advice. */
export function renderersFor(name: string): Renderers {
  const piBash = (): Renderers => {
    builtIn ??= createBashToolDefinition("") as Renderers;
    return builtIn;
  };
  return {
    renderCall(args, theme, context) {
      // Pi's renderer starts the timer that its result shows.
      if (name === "bash") piBash().renderCall?.({ command: "" }, theme, { ...context, lastComponent: undefined });
      return callLines(name, (args ?? {}) as Record<string, unknown>, theme, context.expanded);
    },
    renderResult(result, options, theme, context) {
      const text = result.content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
      const view = (result.details as { view?: ReplyView } | undefined)?.view;
      // It also stops that timer, so it runs even when its drawing is not used.
      const piResult =
        name === "bash" && piBash().renderResult?.(result, options, theme, { ...context, lastComponent: undefined });
      if (piResult && !view) return piResult;
      const plain = { headline: text, outputAt: 0, outputLength: 0 };
      return resultLines(text, view ?? plain, theme, options.expanded, context.isError);
    },
  };
}
