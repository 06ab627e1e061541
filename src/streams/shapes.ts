/** Output that a reader missed, because a log that rolls had dropped it. */
export interface Gap {
  /** How many raw bytes were missed. */
  readonly bytes: number;
  /** The number, from 1, of the line with which the log goes on. */
  readonly nextLine: number;
}

/** Bytes read from a log. */
export interface Chunk {
  readonly bytes: Uint8Array;
  /** Where `bytes` starts in the file (in the inflated data, for a gzipped one). */
  readonly offset: number;
  /** What follows does not go on from what came before: it is from a truncated file, another file, or after a gap. */
  readonly reset: boolean;
  /** Set on the reset at a gap. */
  readonly gap?: Gap;
}

/** One cleaned line. */
export interface Line {
  /** The text, without its line end. */
  readonly text: string;
  /** Raw byte offset of the line's first byte. */
  readonly start: number;
  /** Raw byte offset just past the line end. Read from here to resume after this line. */
  readonly end: number;
  /** A preview of a line that is still being written. The line comes again, with the same `start`, once finished. */
  readonly partial: boolean;
  /** Set on a finished line that no newline ends: the last of a file, or a 64 KiB piece of a longer one. */
  readonly unterminated?: true;
  /** Set on a line that was redrawn or edited: all its frames, oldest first. */
  readonly frames?: readonly string[];
  /** Set on a line that cleared the screen: how many sequences in it did. */
  readonly clears?: number;
  /** Set on the first line after a gap. */
  readonly gap?: Gap;
}

/** A run of cleaned text: either finished lines, or a preview of the one unfinished line. */
export interface Passage {
  /** The text with its newlines, each redrawn line reduced to its last frame. */
  readonly text: string;
  /** The text with every frame, separated by `\r`. Matchers read this. */
  readonly everyFrame: string;
  /** Raw byte offset of the first line. */
  readonly start: number;
  /** Raw byte offset just past the text. */
  readonly end: number;
  /** A preview: the next passage starts at the same offset and replaces it. */
  readonly partial: boolean;
  /** Set if the screen was cleared: for each line, how many sequences in it did that. */
  readonly clears?: readonly number[];
  /** Set if the bytes were read as UTF-8 and some are not valid in it. They show as U+FFFD. */
  readonly notUtf8?: true;
  /** Set if the first line is the first after a gap. */
  readonly gap?: Gap;
  /** The raw byte offset just past each line. Computed on request. */
  lineEnds(): number[];
}
