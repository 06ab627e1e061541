// What the tools store in session entries and the chat draws. Old sessions hold these shapes, so they only grow.

export const NOTICE_TYPE = "bg-notice";

export type Tone = "success" | "error" | "warning" | "accent" | "muted";

export interface NoticeItem {
  readonly taskId: string;
  readonly kind: string;
  readonly tone: Tone;
  readonly headline: string;
  /** Where its output lies in the message's text. */
  readonly outputAt: number;
  readonly outputLength: number;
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
