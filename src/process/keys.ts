export const MAX_INPUT_BYTES = 2 ** 20;
const MAX_REPEAT = 10_000;

interface Keyboard {
  /** Enter is a carriage return on a terminal, and a newline on a pipe. */
  readonly terminal: boolean;
  /** The program asked for application cursor keys. */
  readonly applicationCursor: boolean;
}

const table = <T>(entries: Record<string, T>): ReadonlyMap<string, T> => new Map(Object.entries(entries));

const CHARACTERS = table({ enter: "\r", esc: "\x1b", tab: "\t", space: " ", backspace: "\x7f" });
const CURSOR_KEYS = table({ up: "A", down: "B", right: "C", left: "D", home: "H", end: "F" });
const LOW_FUNCTION_KEYS = table({ f1: "P", f2: "Q", f3: "R", f4: "S" });
const TILDE_KEYS = table({
  ...{ insert: 2, delete: 3, pageup: 5, pagedown: 6 },
  ...{ f5: 15, f6: 17, f7: 18, f8: 19, f9: 20, f10: 21, f11: 23, f12: 24 },
});
const TOKEN = /\\([\\<])|<((?:[CAS]-){0,3})([a-z][a-z\d]{1,8}|[^\s<>])(?:\*(\d+))?>/giu;

function withControl(character: string): string | undefined {
  if (/^[@-_a-z ]$/.test(character)) return String.fromCharCode(character.charCodeAt(0) & 0x1f);
  return { "?": "\x7f", "/": "\x1f", "\x7f": "\b", "\r": "\r", "\t": "\t", "\x1b": "\x1b" }[character];
}

/** What xterm sends for the key, or `undefined` if it is not one. */
function encodeKey(modifiers: string, key: string, { terminal, applicationCursor }: Keyboard): string | undefined {
  const [shift, alt, control] = ["S", "A", "C"].map((letter) => modifiers.toUpperCase().includes(letter));
  const modifier = 1 + (shift ? 1 : 0) + (alt ? 2 : 0) + (control ? 4 : 0);
  const name = key.toLowerCase();

  const final = CURSOR_KEYS.get(name) ?? LOW_FUNCTION_KEYS.get(name);
  if (final && modifier > 1) return `\x1b[1;${modifier}${final}`;
  if (final) return (CURSOR_KEYS.has(name) && !applicationCursor ? "\x1b[" : "\x1bO") + final;
  const number = TILDE_KEYS.get(name);
  if (number) return modifier > 1 ? `\x1b[${number};${modifier}~` : `\x1b[${number}~`;
  if (name === "tab" && shift) return "\x1b[Z";

  // A lone character is a key only with a modifier, so `<b>` stays text.
  const single = modifier > 1 && [...key].length === 1 ? (shift ? key.toUpperCase() : key) : undefined;
  const plain = CHARACTERS.get(name) ?? single;
  const character = plain !== undefined && control ? withControl(plain) : plain;
  if (character === undefined) return undefined;
  return (alt ? "\x1b" : "") + (name === "enter" && !terminal ? "\n" : character);
}

/** Replaces the key tokens in `input` with what the keys send. Throws if the result would be too large. */
export function encodeKeys(input: string, keyboard: Keyboard): string {
  const tooLarge = (): Error => new Error("input is over 1 MiB. Write it to a file, or send it in parts.");
  if (Buffer.byteLength(input) > MAX_INPUT_BYTES) throw tooLarge();
  let bytes = Buffer.byteLength(input);
  return input.replace(TOKEN, (token, literal?: string, modifiers = "", key = "", count = "1") => {
    const sequence = literal ?? encodeKey(modifiers, key, keyboard);
    if (sequence === undefined) return token;
    const times = Number(count);
    if (times < 1 || times > MAX_REPEAT) {
      throw new Error(`The repeat count in ${token.slice(0, 40)} must be 1 to ${MAX_REPEAT}.`);
    }
    bytes += Buffer.byteLength(sequence) * times - Buffer.byteLength(token);
    if (bytes > MAX_INPUT_BYTES) throw tooLarge();
    return sequence.repeat(times);
  });
}
