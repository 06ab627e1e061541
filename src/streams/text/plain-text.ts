import { isUtf8 } from "node:buffer";

const [TAB, NEWLINE, ESCAPE, SPACE, DELETE] = [0x09, 0x0a, 0x1b, 0x20, 0x7f];
/** A colour is `ESC [`, then any of `0123456789:;`, then `m`. */
const [BRACKET, ZERO, SEMICOLON, COLOUR_END] = [0x5b, 0x30, 0x3b, 0x6d];
/** In UTF-8, the control characters from U+0080 to U+009F are this byte and then one below 0xa0. */
const C1_LEAD = 0xc2;

let scratch = Buffer.alloc(0);

const viewOf = ({ buffer, byteOffset, length }: Buffer): DataView => new DataView(buffer, byteOffset, length);

/** Each of the four bytes is from a space to `~`. A lower one borrows from its top bit, and a higher one sets it. */
const isPrintable = (four: number): boolean => (((four - 0x20202020) | (four + 0x01010101) | four) & 0x80808080) === 0;

/**
 * The text of UTF-8 bytes without their colours, or `undefined` if they need any other cleaning. Most output needs
 * none, and this takes half the time of `cleanLines`, which gives the same text.
 */
export function plainText(bytes: Buffer): string | undefined {
  const { length } = bytes;
  if (!isUtf8(bytes)) return undefined;
  if (scratch.length < length) scratch = Buffer.allocUnsafe(2 * length);
  const [source, target] = [viewOf(bytes), viewOf(scratch)];
  let kept = 0;
  for (let at = 0; at < length; ) {
    for (; at + 4 <= length && isPrintable(source.getInt32(at, true)); at += 4, kept += 4) {
      target.setInt32(kept, source.getInt32(at, true), true);
    }
    for (let byte = SPACE; at < length && byte >= SPACE && byte < DELETE; ) {
      byte = source.getUint8(at++);
      if (byte === ESCAPE) {
        if (bytes[at++] !== BRACKET) return undefined;
        while (at < length && source.getUint8(at) >= ZERO && source.getUint8(at) <= SEMICOLON) at++;
        if (bytes[at++] !== COLOUR_END) return undefined;
      } else if (byte < SPACE ? byte !== NEWLINE && byte !== TAB : byte === DELETE) return undefined;
      else if (byte === C1_LEAD && source.getUint8(at) < 0xa0) return undefined;
      else target.setUint8(kept++, byte);
    }
  }
  return scratch.toString("utf8", 0, kept);
}
