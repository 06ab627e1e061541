// What the tools store in session entries and the chat draws. Old sessions hold these shapes, so they only grow.

export const NOTICE_TYPE = "bg-notice";
/** An entry for the person alone: the end of a task that they started. */
export const OWN_END_TYPE = "bg-own-end";

export type Tone = "success" | "error" | "warning" | "accent" | "muted";

export interface NoticeItem {
  readonly taskId: string;
  readonly kind: string;
  readonly tone: Tone;
  readonly headline: string;
  /** Where its output lies in the message's text. */
  readonly outputAt: number;
  readonly outputLength: number;
  /** The chat has shown this already, in an entry of `OWN_END_TYPE`. */
  readonly isRepeat?: true;
}

export interface OwnEnd {
  readonly version: 1;
  readonly tone: Tone;
  readonly headline: string;
  readonly output: string;
}

export interface NoticeDetails {
  readonly version: 1;
  /** Identifies the message, to confirm that it arrived. */
  readonly id: string;
  readonly taskIds: readonly string[];
  readonly items: readonly NoticeItem[];
}

/** The part of a tool result that is for the person, under `details.view`. */
export type ReplyView = Pick<NoticeItem, "headline" | "outputAt" | "outputLength">;
