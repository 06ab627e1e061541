/** A test runner's or a checker's line of totals. */
export interface Counts {
  readonly kind: "counts";
  /** What is counted: the text before the first number. */
  readonly label: string;
  readonly passed: boolean;
  readonly failed: boolean;
  /** The counts fall short of the total that the line gives, as in a summary that is redrawn while tests run. */
  readonly unfinished: boolean;
}

const GOOD = "pass(?:ed|ing|es)?|succeeded|successful|success(?:es)?";
const BAD = "fail(?:ed|ing|ures?|s)?|errors?|errored|cancell?ed|timed out|uncaught exceptions?|unhandled rejections?";
const UNIT = "tests?|specs?|examples?|runs?|checks?|suites?|scenarios?";
const OUTCOME = `${GOOD}|${BAD}|${UNIT}|skip(?:ped|s)?|ignored|pending|todo|warnings?|assertions?|x(?:failed|passed)|deselected|(?:expected|known) fail\\w*`;
const NUMBER_FIRST = new RegExp(`(?<![\\w.])(\\d+) (?:(?:${UNIT}) (?=${GOOD}|${BAD}))?(${OUTCOME})\\b`, "gi");
const NUMBER_LAST = new RegExp(`\\b(${OUTCOME})(?: run)?(?:[:=] *| +)(\\d+)(?![\\w.])`, "gi");
const TOTAL = /(\d+) total\b|\((\d+)\)$/;
/** The other words that a summary is made of. A test's name has words of its own. */
const FILLER = new RegExp(
  `\\b(?:${OUTCOME}|files?|type|cases?|results?|summary|ok|all|and|with|in|of|out|total|ran|executed|finished|seconds?)\\b|\\d[\\d.:]* ?m?s?\\b`,
  "gi",
);
const IS_GOOD = new RegExp(`^(?:${GOOD})$`, "i");
const IS_BAD = new RegExp(`^(?:${BAD})$`, "i");
const IS_UNIT = new RegExp(`^(?:${UNIT})$`, "i");

function pairsIn(text: string): { count: number; word: string }[] {
  const pairs = (pattern: RegExp, count: number, word: number) =>
    [...text.matchAll(pattern)].map((match) => ({ count: Number(match[count]), word: match[word] as string }));
  const [first, last] = [pairs(NUMBER_FIRST, 1, 2), pairs(NUMBER_LAST, 2, 1)];
  return last.length > first.length ? last : first;
}

/** Reads `Tests: 1 failed, 2 passed`, `3 examples, 0 failures` or `fail 0`. */
export function countsIn(text: string): Counts | undefined {
  if (!/\d/.test(text)) return undefined;
  const pairs = pairsIn(text);
  const total = TOTAL.exec(text);
  const [good, bad, units] = [IS_GOOD, IS_BAD, IS_UNIT].map((kind) => pairs.filter(({ word }) => kind.test(word)));
  const any = (some: typeof pairs = []): boolean => some.some(({ count }) => count > 0);
  const sum = pairs.reduce((all, { count }) => all + count, 0);
  const unfinished = sum < Number(total?.[1] ?? total?.[2] ?? 0);
  if (!good?.length && !bad?.length && !unfinished) return undefined;
  const otherWords = text.replace(FILLER, "").match(/[a-z]+/gi) ?? [];
  if (otherWords.length > (pairs.length > 2 ? 4 : pairs.length === 2 ? 1 : 0)) return undefined;
  if (pairs.length === 0 && !/[a-z]/i.test(text)) return undefined;
  return {
    kind: "counts",
    label: text.slice(0, text.search(/\d/)).trim(),
    passed: any(good) || (any(units) && !good?.length && Boolean(bad?.length)),
    failed: any(bad),
    unfinished,
  };
}
