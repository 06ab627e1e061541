import { RULES } from "./rules.ts";

/** What the scan tells apart. A space stands for any other character, `9` for 1 to 9, and `✗` for a failure's mark. */
const ALPHABET = " abcdefghijklmnopqrstuvwxyz09):*$@✗";
/** A lone zero or tick is no stem, but it tells "0 failed" and "✓ fails" from trouble, where digits are ignored. */
const LONE_ZERO = " 0 ";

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

const allStems = [...new Set(RULES.flatMap(({ pattern }) => stemsOf(pattern)))];
const STEMS = allStems.filter((stem) => !allStems.some((other) => other !== stem && stem.includes(other)));

const prefixesOf = (stem: string): string[] => [...stem].map((_, last) => stem.slice(0, last + 1));
const prefixes = [...new Set(["", ...[LONE_ZERO, ...STEMS].flatMap(prefixesOf)])].sort((a, b) => a.length - b.length);
// A state is the longest prefix that the text ends in. Those that matter come last, so one comparison spots them.
const states = [...prefixes.filter((p) => p !== LONE_ZERO && !STEMS.includes(p)), LONE_ZERO, ...STEMS];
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
/** Every higher state is the end of a stem. */
export const AFTER_ZERO: number = stateAfter(LONE_ZERO);

/** Whether `text` holds any stem. */
export function holdsStem(text: string): boolean {
  let state = LINE_START;
  for (let at = 0; at < text.length; at++) {
    state = NEXT[state + (SYMBOLS[text.charCodeAt(at)] as number)] as number;
    if (state > AFTER_ZERO) return true;
  }
  return (NEXT[state] as number) > AFTER_ZERO;
}
