import { type Binding, BOTTOM, DOWN, PAGE_DOWN, PAGE_UP, TOP, UP } from "../parts/keys.ts";
import type { LogBrowser } from "./browser.ts";

/** The keys that move through a log, in the order of the help. */
export const scrollBindings = (browser: LogBrowser): Binding[] => [
  [["w"], () => browser.toggleWrap(), "Wrap long lines"],
  [UP, () => browser.pager.scroll(-1), "Up a line"],
  [DOWN, () => browser.pager.scroll(1), "Down a line"],
  [[...PAGE_UP, "b"], () => browser.scrollPages(-1), "Up a page"],
  [[...PAGE_DOWN, "space"], () => browser.scrollPages(1), "Down a page"],
  [["tui.altScreen.halfPageUp"], () => browser.scrollPages(-0.5)],
  [["tui.altScreen.halfPageDown"], () => browser.scrollPages(0.5)],
  [["left"], () => browser.scrollSideways(-1), "Scroll left"],
  [["right"], () => browser.scrollSideways(1), "Scroll right"],
  [TOP, () => browser.goTo({ offset: 0, row: 0 }), "The top"],
  [BOTTOM, () => browser.goTo("end"), "The bottom, and follow new output"],
];
