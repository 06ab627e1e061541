import { type AgentToolResult, DEFAULT_MAX_BYTES, DEFAULT_MAX_LINES } from "@earendil-works/pi-coding-agent";
import type { PageSize } from "../../streams/log/page.ts";
import type { ReplyView } from "../../wording/chat-details.ts";

export type Result = AgentToolResult<unknown>;

/** A result, and perhaps a way to bring it up to date once the other calls of its response are done. */
export type Draft = Result & { readonly refresh?: () => Promise<Result> };

export const PAGE: PageSize = { maxLines: DEFAULT_MAX_LINES, maxBytes: DEFAULT_MAX_BYTES };

/** A sentence, or nothing where it does not apply. */
export type Remark = string | false | 0 | undefined;

export interface Reply {
  /** What happened. The person sees this and the output; the rest is for the model. */
  readonly headline: string;
  readonly advice?: string | readonly Remark[] | undefined;
  /** A line above the output. */
  readonly caption?: string | undefined;
  readonly output?: string | undefined;
  readonly footer?: string | undefined;
  readonly data: object;
  readonly isError?: boolean | undefined;
  readonly details?: object | undefined;
}

/** The remarks that apply, one a line. */
export const footerOf = (...remarks: Remark[]): string => remarks.filter(Boolean).join("\n");

export const headlineAndAdvice = ({ headline, advice }: Reply): string =>
  [headline, advice].flat().filter(Boolean).join(" ");

function laidOut(given: Reply): { text: string; view: ReplyView } {
  const { headline, caption, output = "", footer } = given;
  const head = footerOf(headlineAndAdvice(given), caption);
  const body = output.replace(/\n$/, "");
  const text = head + (output ? `\n${body}` : "") + (footer ? `\n\n${footer}` : "");
  return { text, view: { headline, outputAt: head.length + 1, outputLength: body.length } };
}

export function reply(given: Reply): Result {
  const { data, isError, details } = given;
  const { text, view } = laidOut(given);
  return {
    content: [{ type: "text", text }],
    details: { ...details, view },
    structuredContent: JSON.parse(JSON.stringify(data)), // without the fields that are undefined
    ...(isError && { isError }),
  };
}

/** One result for several tasks. The person sees each headline, and the first output. */
export function replyForAll(replies: readonly Reply[], closing: string | undefined): Result {
  const text = footerOf(...replies.map((one) => laidOut(one).text), closing);
  const output = replies.find((one) => one.output)?.output?.replace(/\n$/, "") ?? "";
  const headline = footerOf(...replies.map((one) => one.headline), closing);
  const isError = replies.some((one) => one.isError);
  return {
    ...reply({ headline: text, data: { tasks: replies.map(({ data }) => data) }, isError }),
    details: { view: { headline, outputAt: text.indexOf(output), outputLength: output.length } satisfies ReplyView },
  };
}
