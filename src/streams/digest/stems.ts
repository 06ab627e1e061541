import { ERROR_NAMES } from "../records/level.ts";
import { RULES } from "./rules.ts";

/** What the scan tells apart. A space stands for any other character, `9` for 1 to 9, and `✗` for a failure's mark. */
const ALPHABET = " abcdefghijklmnopqrstuvwxyz09):*$@✗";
/** A lone zero or tick is no stem, but it tells "0 failed" and "✓ fails" from trouble, where digits are ignored. */
const LONE_ZERO = " 0 ";

/** The names of the levels from error up, where they stand as the value of a key. */
const LEVEL_STEMS = ERROR_NAMES.flatMap((name) => [`: ${name} `, `:  ${name} `, `l ${name} `, `y ${name} `]);
/** What ends in the first digit of a numeric level. It is a stem only if that digit is 5 or more. */
const NUMERIC_LEVELS = ["level :9", "level : 9", "level :  9", "level 9"];

/** The place in the alphabet of each UTF-16 code unit. */
export const SYMBOLS: Uint8Array = new Uint8Array(0x10000);
for (const [at, symbol] of [...ALPHABET].entries()) {
  const spellings = { "0": "0✓✔", "9": "123456789", "✗": "✗✘✕✖×❌⨯●" }[symbol] ?? symbol + symbol.toUpperCase();
  for (const character of spellings) SYMBOLS[character.charCodeAt(0)] = at;
}

/** The texts in a pattern's capturing groups, in the alphabet. */
const stemsOf = ({ source }: RegExp): string[] =>
  [...source.matchAll(/\\.|\[(?:\\.|[^\]])*\]|\((?!\?)((?:\\.|[^)])+)\)/g)]
    .flatMap(([, group]) => group?.split("|") ?? [])
    .map((text) => text.replace(/\[(\w)\w\]/g, "$1").replace(/\\[bs]/g, " "))
    .flatMap((text) => ["0", "9"].map((digit) => text.replace("\\d", digit).replaceAll("\\", "")))
    .map((text) => text.replace(/./g, (character) => ALPHABET[SYMBOLS[character.charCodeAt(0)] as number] as string));

const allStems = [...new Set([...RULES.flatMap(({ pattern }) => stemsOf(pattern)), ...LEVEL_STEMS])];
const STEMS = allStems.filter((stem) => !allStems.some((other) => other !== stem && stem.includes(other)));

const SPECIAL = [LONE_ZERO, ...NUMERIC_LEVELS, ...STEMS];
const prefixesOf = (stem: string): string[] => [...stem].map((_, last) => stem.slice(0, last + 1));
const prefixes = [...new Set(["", ...SPECIAL.flatMap(prefixesOf)])].sort((a, b) => a.length - b.length);
// A state is the longest prefix that the text ends in. Those that matter come last, so one comparison spots them.
const states = [...prefixes.filter((prefix) => !SPECIAL.includes(prefix)), ...SPECIAL];
const stateOf = new Map(states.map((prefix, index) => [prefix, index * ALPHABET.length]));
const stateAfter = (text: string): number => stateOf.get(text) ?? stateAfter(text.slice(1));

/** `NEXT[state + symbol]` is the next state of an Aho-Corasick automaton, which is far faster than a regex. */
export const NEXT: Uint16Array = new Uint16Array(states.length * ALPHABET.length);
for (const prefix of prefixes) {
  const [state, fallback] = [stateAfter(prefix), stateAfter(prefix.slice(1))];
  for (let at = 0; at < ALPHABET.length; at++) {
    NEXT[state + at] = stateOf.get(prefix + ALPHABET[at]) ?? (NEXT[fallback + at] as number);
  }
}
export const LINE_START: number = stateAfter(" ");
/** The states above this one are the ends of numeric levels and then, from `FIRST_STEM` on, of stems. */
export const AFTER_ZERO: number = stateAfter(LONE_ZERO);
export const FIRST_STEM: number = stateAfter(STEMS[0] as string);
export const FIVE = 0x35;

/** Whether `text` holds any stem. */
export function holdsStem(text: string): boolean {
  let state = LINE_START;
  for (let at = 0; at < text.length; at++) {
    state = NEXT[state + (SYMBOLS[text.charCodeAt(at)] as number)] as number;
    if (state >= FIRST_STEM || (state > AFTER_ZERO && text.charCodeAt(at) >= FIVE)) return true;
  }
  return (NEXT[state] as number) >= FIRST_STEM;
}
