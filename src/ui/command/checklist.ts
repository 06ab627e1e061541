import type { ExtensionContext, Theme } from "@earendil-works/pi-coding-agent";
import { firstValueFrom, map, merge, tap } from "rxjs";
import { fit, rule, wrapped } from "../parts/fit.ts";
import { CANCEL, CONFIRM, DOWN, handleKey, hintsLine, type KeyHints, keyName, UP, upDownName } from "../parts/keys.ts";
import type { UiContext } from "../parts/view.ts";

/** Rows of the terminal that are left to Pi's footer, the widget and the checklist's own frame. */
const RESERVED_ROWS = 12;
const INDENT = 5;

interface Checklist {
  /** For this many ticked items. */
  title(count: number): string;
  readonly items: readonly string[];
  readonly remarks: readonly string[];
}

/** The items' rows, scrolled so that the selected one shows. */
function itemRows(
  items: readonly string[],
  ticks: readonly boolean[],
  selected: number,
  theme: Theme,
  width: number,
  height: number,
): string[] {
  const blocks = items.map((item, index) =>
    wrapped(item, width - INDENT, height).map((row, line) => {
      const box = `${index === selected ? theme.fg("accent", "›") : " "} [${ticks[index] ? "x" : " "}]`;
      return (line === 0 ? box : " ".repeat(INDENT)) + theme.fg(ticks[index] ? "text" : "dim", row);
    }),
  );
  const rows = blocks.flat();
  const first = Math.max(0, blocks.slice(0, selected + 1).flat().length - height);
  const more =
    rows.length > height ? [theme.fg("muted", `  ${selected + 1} of ${items.length}; scroll for the others`)] : [];
  return [...rows.slice(first, first + height), ...more];
}

/** Shows the items, all ticked. Resolves to which of them the person leaves ticked: none, if they cancel. */
export function askWhich(
  { closing }: UiContext,
  { ui }: ExtensionContext,
  { title, items, remarks }: Checklist,
): Promise<readonly boolean[]> {
  const ticks = items.map(() => true);
  let selected = 0;
  let cancel = (): void => {};
  const answer = ui.custom<readonly boolean[]>((tui, theme, _keybindings, done) => {
    cancel = () => done([]);
    const move = (step: number) => (): void => {
      selected = (selected + step + items.length) % items.length;
    };
    const hints: KeyHints = [
      [keyName(CONFIRM), "start"],
      ["space", "tick"],
      [upDownName(), "select"],
      [keyName(CANCEL), "cancel"],
    ];
    return {
      invalidate() {},
      render: (width) =>
        [
          rule(theme.bold(title(ticks.filter(Boolean).length)), theme, width),
          ...itemRows(items, ticks, selected, theme, width, Math.max(3, tui.terminal.rows - RESERVED_ROWS)),
          ...remarks.flatMap((remark) => wrapped(theme.fg("muted", remark), width, 2)),
          hintsLine(hints, theme, width),
          rule("", theme, width),
        ].map((line) => fit(line, width)),
      handleInput(data) {
        handleKey(data, [
          [UP, move(-1)],
          [DOWN, move(1)],
          [["space", "x"], () => ticks.splice(selected, 1, !ticks[selected])],
          [[CONFIRM], () => done(ticks)],
          [[CANCEL, "q"], cancel],
        ]);
        tui.requestRender();
      },
    };
  });
  return firstValueFrom(
    merge(
      answer,
      closing.pipe(
        tap(() => cancel()),
        map(() => []),
      ),
    ),
  );
}
