import { foldedMatches, isSummaryKind, type News, type ReadyNotice, type Task } from "../engine/index.ts";
import { errorCountWords } from "../streams/digest/tally.ts";
import { oneLine } from "../streams/text/clean.ts";
import type { Tone } from "./chat-details.ts";
import { earlyEndWords } from "./early-end.ts";
import { logLimitWords, lostOutputWords } from "./log.ts";
import { notReadyWords } from "./not-ready.ts";
import { promptAdvice } from "./prompt.ts";
import { doubtWords, noRunAdvice, noRunWords, roundWords } from "./round.ts";
import { healthWords, idlingWords } from "./standing.ts";
import { summaryWords } from "./summary.ts";
import { andPorts, crashWords, duration, label, plural, stateAndTime } from "./task.ts";
import { patternWords } from "./watch.ts";

/** One notice in words. */
export interface Wording {
  readonly tone: Tone;
  /** The task and what happened to it, without the command. */
  readonly event: string;
  readonly output?: string;
  readonly advice?: string | undefined;
}

type Of<Kind extends News["kind"]> = Extract<News, { kind: Kind }>;

function endWords(task: Task, { output, form, errors, isRest }: Of<"ended">): Wording {
  const { status, hasFailed, isUsers, isUnlogged } = task.facts;
  const tone = hasFailed ? "error" : status.kind === "exited" ? "success" : "warning";
  const event = stateAndTime(task.facts);
  if (form === "unavailable") return { tone, event, advice: `log unavailable: ${oneLine(output, 400)}` };
  const isCutShort = status.kind === "killed" && status.reason === "log write failed";
  const advice = [
    isUsers && "The user started it.",
    logLimitWords(task),
    earlyEndWords(task.facts, output),
    doubtWords(task.facts),
    form === "tail" && (output ? "Last lines only; bash_output has the rest." : "bash_output has the output."),
    form === "errors" && "Errors from earlier in its log, then its last lines; bash_output has the rest.",
    form === "digest" && errorCountWords(errors),
    form === "digest" && "A digest; bash_output with digest or fromLine shows more.",
    form === "whole" &&
      output.trim() === "" &&
      !isCutShort &&
      !isUnlogged &&
      (isRest ? "(no new output)" : "(no output)"),
    lostOutputWords(task),
    isCutShort && "Its last output is lost.",
    status.kind === "disconnected" && "bash_kill can be retried.",
  ];
  return { tone, event, output: output.trim() && output, advice: advice.filter(Boolean).join(" ") };
}

function matchWords(task: Task, { watch, matches }: Of<"matched">): Wording {
  const { count } = matches;
  const { lines, shown } = foldedMatches(matches);
  const advice = [
    count > shown && `${count - shown} more matched; bash_output with filter shows them.`,
    !watch.repeat && !task.facts.hasEnded && "This watch is now spent.",
  ];
  const event = `printed ${plural(count, "match", "matches")} for ${patternWords(watch)}`;
  return { tone: "accent", event, output: lines.join("\n"), advice: advice.filter(Boolean).join(" ") };
}

function progressWords(task: Task, { newBytes, output, busy }: Of<"progress">): Wording {
  const cpu = busy === undefined ? "" : busy ? ", using CPU" : ", idle (not using CPU)";
  const activity = newBytes > 0 ? `${newBytes} bytes of new output` : `no new output${cpu}`;
  return { tone: "muted", event: `running for ${duration(task.runtimeMs)}, ${activity}`, output };
}

function promptWords(task: Task, { prompt }: Of<"prompted">): Wording {
  const advice = promptAdvice(task.facts, prompt) ?? "If that is a prompt, answer with bash_send.";
  return { tone: "warning", event: "is waiting for input", output: prompt, advice };
}

function reminderWords({ facts }: Task): Wording {
  const event = `${facts.isUsers ? "was started by the user and is" : "is still"} ${facts.status.kind}`;
  return { tone: "muted", event: `${event} (${duration(facts.runtimeMs)})${andPorts(facts)}` };
}

function verdictWords({ facts }: Task, { round }: Of<"verdict">): Wording {
  const tone = ({ passed: "success", failed: "error", unclear: "warning" } as const)[round.verdict];
  const { isOutdated, missed } = facts.standing;
  const age = isOutdated ? " (files may have changed since)" : "";
  const advice = missed
    ? `${noRunWords(facts)}. ${noRunAdvice(facts)}`
    : round.crashed
      ? healthWords(facts).trim()
      : undefined;
  return { tone, event: roundWords({ ...round, summary: undefined }) + age, output: round.text, advice };
}

/** A watcher's failed round is told too, and has the same output. */
function outageWords({ facts }: Task, { outage: { port, output } }: Of<"stopped-listening">): Wording {
  const { notReady } = facts.standing;
  const failure = notReady ? `is ${notReadyWords(notReady)}` : "shows a failure and is not listening";
  const event = port === undefined ? failure : `stopped listening on port ${port}`;
  return {
    tone: "error",
    event,
    output: facts.standing.round?.verdict === "failed" ? "" : output,
    advice: "Its task is still running.",
  };
}

function wordsFor(task: Task, news: News): Wording {
  switch (news.kind) {
    case "ended":
      return endWords(task, news);
    case "matched":
      return matchWords(task, news);
    case "watch-failed":
      return { tone: "warning", event: "lost its watch", advice: oneLine(news.error, 400) };
    case "progress":
      return progressWords(task, news);
    case "prompted":
      return promptWords(task, news);
    case "verdict":
      return verdictWords(task, news);
    case "idling":
      return { tone: "warning", event: idlingWords(news.why, task.facts), output: news.output };
    case "logged-error":
      return { tone: "warning", event: "logged an error, and goes on serving", output: news.output };
    case "stopped-listening":
      return outageWords(task, news);
    case "listening":
      return { tone: "success", event: news.port ? `is listening again on port ${news.port}` : "has recovered" };
    case "respawned": {
      const event = `crashed (${crashWords(news.code, news.wasSentSigkill)}) and was started again (restart ${task.facts.restarts})`;
      return { tone: "warning", event: event + andPorts(task.facts), output: news.output };
    }
    case "reminder":
      return reminderWords(task);
    default:
      return summaryWords(news.kind, [task.facts]);
  }
}

export function wording({ task, news, away }: ReadyNotice): Wording {
  const words = wordsFor(task, news);
  return isSummaryKind(news.kind)
    ? words
    : { ...words, event: `${label(task)} ${words.event}${away ? " while Pi was away" : ""}` };
}

/** For `noticeBytes: 0`. Notices do not pass the hooks by which other extensions redact tool results. */
export function wordingWithoutOutput(notice: ReadyNotice): Wording {
  const { news } = notice;
  const bare: News =
    news.kind === "ended" && news.form !== "unavailable" ? { ...news, output: "", form: "tail" } : news;
  const { output, ...words } = wording({ ...notice, news: bare });
  return output ? { ...words, advice: [words.advice, "bash_output has the output."].filter(Boolean).join(" ") } : words;
}
