import type { AgentToolUpdateCallback, TruncationResult } from "@earendil-works/pi-coding-agent";
import { Subject, tap } from "rxjs";
import type { LogError } from "../../streams/errors.ts";
import { guarded } from "../../streams/guarded.ts";
import type { Chunk } from "../../streams/shapes.ts";
import { atMostEvery } from "../../streams/time.ts";
import type { Result } from "../calls/reply.ts";
import { FullOutputFile, type Saved } from "./full-output-file.ts";
import { type Ends, OutputEnds } from "./output-ends.ts";
import { truncatedData, truncatedText, truncationOf } from "./truncation.ts";

/** Pi's own pace for updates. */
const UPDATE_MS = 100;
/** Pi's tool words how a command ended, after its output. Past a page it gets this, and our text takes its place. */
const STAND_IN = "<output>";

/** A foreground command's output, once the call is over. */
export interface Output {
  readonly hasInvalidUtf8: boolean;
  /** What to hand to Pi's tool. */
  readonly forPi: string;
  /** Set past a page. */
  readonly cut?: {
    readonly text: string;
    readonly data: object;
    readonly details: Saved & { truncation: TruncationResult };
  };
}

export interface OutputCollector {
  onChunk(chunk: Chunk): void;
  shownUpTo(): number;
  /** A command that goes on in the background gives its `logPath`, which then serves as the full output. */
  finish(logPath?: string): Promise<Output>;
}

/** A text of Pi's tool, which was handed `output.forPi`, with the real output in it. */
export const withOutput = (text: string, { cut }: Output): string =>
  cut ? text.replace(STAND_IN, () => cut.text) : text;

function updateOf(ends: Ends, file: FullOutputFile): Result {
  const truncation = truncationOf(ends, file.size);
  const text = truncation?.content ?? ends.tail;
  return { content: [{ type: "text", text }], details: truncation ? { truncation, ...file.save() } : {} };
}

/** Takes in a foreground command's output, and shows it live. */
export function collectOutput(show: AgentToolUpdateCallback<unknown> | undefined, logError: LogError): OutputCollector {
  const [chunks, outputEnds, file] = [new Subject<Chunk>(), new OutputEnds(), new FullOutputFile()];
  const kept = chunks.pipe(
    tap((chunk) => {
      file.write(chunk.bytes);
      outputEnds.push(chunk);
    }),
  );
  const shown = chunks.pipe(
    atMostEvery(UPDATE_MS),
    tap(() => show?.(updateOf(outputEnds.read(), file))),
  );
  const work = guarded(kept, "foreground output", logError);
  work.add(guarded(shown, "live view", logError));
  show?.({ content: [], details: undefined });

  async function finish(logPath?: string): Promise<Output> {
    work.unsubscribe();
    const ends = outputEnds.read(logPath === undefined);
    const { hasInvalidUtf8 } = ends;
    const truncation = truncationOf(ends, file.size);
    const copy = await file.close(truncation !== undefined && logPath === undefined);
    if (!truncation) return { hasInvalidUtf8, forPi: ends.tail };
    const saved = logPath === undefined ? copy : { fullOutputPath: logPath };
    const [text, data] = [truncatedText(ends, truncation, saved), truncatedData(ends, truncation, saved)];
    return { hasInvalidUtf8, forPi: STAND_IN, cut: { text, data, details: { truncation, ...saved } } };
  }
  return { onChunk: (chunk) => chunks.next(chunk), shownUpTo: () => outputEnds.read().offset, finish };
}
