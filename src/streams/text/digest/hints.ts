/**
 * Word stems that a line must hold to be worth a closer look, in any letter case. A space stands for any separator,
 * `9` for a digit from 1 up and `✗` for any cross mark. One table look-up a character finds them all, several times faster
 * than a regex with as many alternatives.
 */
const STEMS: readonly string[] = [
  ..."error,fail,fatal,panic,exception,traceback,assert,abort,crash,critical,warn,expect,invalid,missing".split(","),
  ..."undefined,unable,cannot,denied,refused,timeout,killed,segmentation,conflict,mismatch,violat,illegal".split(","),
  ..."unknown,unrecogni,unresolved,unsupported,unavailable,deadlock,exceeded,sanitizer,rejected".split(","),
  ...[" err ", " not ", " no such", " no rule", "n t ", "timed out", "out of memory", "core dumped", "data race"],
  ...[
    " exit",
    "non zero",
    "9) ",
    "0) ",
    "9: ",
    "0: ",
    "9):",
    "0):",
    " err:",
    "uncaught",
    "differ",
    "✗",
    " line 9",
    " lines 9",
    "*** ",
  ],
];
/** A lone zero is no hint, but it tells "0 failed" from "3 failed" where digits are otherwise ignored. */
const LONE_ZERO = " 0 ";
const ALPHABET = " abcdefghijklmnopqrstuvwxyz09):*✗";

/** Cross marks, which test runners put before a failed test. */
export const CROSSES = "✗✘✕✖×❌⨯";

function buildSymbols(): Uint8Array {
  const symbols = new Uint8Array(0x10000);
  const assign = (characters: string, symbol: string): void => {
    for (const character of characters) symbols[character.charCodeAt(0)] = ALPHABET.indexOf(symbol);
  };
  for (const symbol of ALPHABET) assign(symbol + symbol.toUpperCase(), symbol);
  assign("12345678", "9");
  // Jest heads a failure with a dot.
  assign(`${CROSSES}●`, "✗");
  return symbols;
}

/** The symbol of each UTF-16 code unit. */
export const SYMBOLS: Uint8Array = buildSymbols();

const endsInStem = (text: string): boolean => STEMS.some((stem) => text.endsWith(stem));
const prefixesOf = (stem: string): string[] => [...stem].map((_, last) => stem.slice(0, last + 1));
const prefixes = [...new Set(["", ...[LONE_ZERO, ...STEMS].flatMap(prefixesOf)])].sort((a, b) => a.length - b.length);
// A state is the longest prefix that the text ends in. Those that matter come last, so one comparison spots them.
const states = [
  ...prefixes.filter((p) => p !== LONE_ZERO && !endsInStem(p)),
  LONE_ZERO,
  ...prefixes.filter(endsInStem),
];
const stateOf = new Map(states.map((prefix, index) => [prefix, index * ALPHABET.length]));

/** The Aho-Corasick automaton: a prefix that cannot grow goes where its longest known suffix would. */
function buildTransitions(): Uint16Array {
  const next = new Uint16Array(states.length * ALPHABET.length);
  const fallbacks = new Map<number, number>();
  for (const prefix of prefixes) {
    const state = stateOf.get(prefix) as number;
    for (let symbol = 0; symbol < ALPHABET.length; symbol++) {
      const fallback = next[(fallbacks.get(state) ?? 0) + symbol] as number;
      const longer = stateOf.get(prefix + ALPHABET[symbol]);
      if (longer !== undefined) fallbacks.set(longer, fallback);
      next[state + symbol] = longer ?? fallback;
    }
  }
  return next;
}

/** `NEXT[state + symbol]` is the state after that symbol. */
export const NEXT: Uint16Array = buildTransitions();
/** The state at the start of a line. */
export const LINE_START = stateOf.get(" ") as number;
/** The state after a lone zero. Every higher state is the end of a stem. */
export const AFTER_ZERO = stateOf.get(LONE_ZERO) as number;

/** Whether `text` holds any stem. */
export function holdsHint(text: string): boolean {
  let state = LINE_START;
  for (let at = 0; at < text.length; at++) {
    state = NEXT[state + (SYMBOLS[text.charCodeAt(at)] as number)] as number;
    if (state > AFTER_ZERO) return true;
  }
  return (NEXT[state] as number) > AFTER_ZERO;
}
