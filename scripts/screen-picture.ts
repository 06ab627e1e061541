import type { IBufferCell, Terminal } from "@xterm/headless";

const CELL = { width: 8.4, height: 18 };
const MARGIN = 14;
const THEMES = {
  dark: { background: "#17181c", text: "#d8d8dc", ansi: "000 e06c75 98c379 e5c07b 61afef c678dd 56b6c2 ccc" },
  light: { background: "#ffffff", text: "#24262b", ansi: "000 c22 282 a70 25c a2a 188 999" },
};
type Palette = (typeof THEMES)["dark"];

function colour(isRgb: boolean, isPalette: boolean, value: number, { ansi }: Palette) {
  if (isRgb) return `#${value.toString(16).padStart(6, "0")}`;
  if (!isPalette) return undefined;
  if (value < 16) return `#${ansi.split(" ")[value % 8]}`;
  const cube = [36, 6, 1].map((step) => Math.floor((value - 16) / step) % 6).map((level) => level && 55 + 40 * level);
  return `rgb(${value >= 232 ? Array(3).fill(8 + 10 * (value - 232)) : cube})`;
}

function styleOf(cell: IBufferCell, palette: Palette) {
  const front = colour(cell.isFgRGB(), cell.isFgPalette(), cell.getFgColor(), palette) ?? palette.text;
  const back = colour(cell.isBgRGB(), cell.isBgPalette(), cell.getBgColor(), palette);
  const [fill, behind] = cell.isInverse() ? [back ?? palette.background, front] : [front, back];
  return {
    behind,
    attributes: `fill="${fill}"${cell.isBold() ? ' font-weight="bold"' : ""}${cell.isDim() ? ' opacity=".6"' : ""}`,
  };
}

/** An emulator's screen as SVG. */
export function screenPicture(terminal: Terminal, theme: keyof typeof THEMES = "dark") {
  const palette = THEMES[theme];
  const buffer = terminal.buffer.active;
  const left = (column: number) => +(MARGIN + column * CELL.width).toFixed(1);
  const parts: string[] = [];
  for (let y = 0; y < terminal.rows; y++) {
    const runs = [];
    for (let x = 0; x < terminal.cols; x++) {
      const cell = buffer.getLine(buffer.baseY + y).getCell(x);
      const style = styleOf(cell, palette);
      if (JSON.stringify(style) !== JSON.stringify(runs.at(-1)?.style)) runs.push({ style, cells: [] });
      // Few fonts have the character of vitest's rulers.
      runs.at(-1).cells.push({ x, character: cell.getChars().trim().replace("⎯", "─") });
    }
    const top = MARGIN + y * CELL.height;
    for (const { style, cells } of runs) {
      const width = (cells.length * CELL.width + 0.4).toFixed(1);
      const box = `x="${left(cells[0].x)}" y="${top}" width="${width}" height="${CELL.height + 0.4}"`;
      if (style.behind) parts.push(`<rect ${box} fill="${style.behind}"/>`);
      // A word at a time, so that a font of another width cannot push a row out of line.
      const row = cells.map(({ character }) => character || " ");
      for (const [at, character] of row.entries()) {
        if (character === " " || (at > 0 && row[at - 1] !== " ")) continue;
        const word = row.slice(at).join("").split(" ")[0].replaceAll("&", "&amp;").replaceAll("<", "&lt;");
        parts.push(`<text x="${left(cells[at].x)}" y="${top + 13}" ${style.attributes}>${word}</text>`);
      }
    }
  }
  const size = `width="${left(terminal.cols) + MARGIN}" height="${terminal.rows * CELL.height + 2 * MARGIN}"`;
  const font = `font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14"`;
  const paper = `<rect ${size} rx="8" fill="${palette.background}"/>`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} ${font}>\n${paper}\n${parts.join("\n")}\n</svg>\n`;
}
