// What a tool result claims. This is all that the oracle knows of the extension's wording.
import type { Result } from "./session.ts";

const DOWN = /\bnot (listening|ready)\b|stopped listening|does not answer|held by|\bcrash|shows a failure/i;

/** The first line, up to any quote of the tool's own words. */
const headline = ({ text }: Result) => text.split("\n")[0].replace(/(round \d+ passed): .*?(\. It |$)/, "$1$2");

export const saysDown = (result: Result) => DOWN.test(headline(result));

export function verdictIn({ data }: Result) {
  const { fresh, verdict } = data?.round ?? {};
  return fresh && (verdict === "passed" || verdict === "failed") ? (verdict as "passed" | "failed") : "nothing";
}

/** Whether the result of a start says that the task serves on this port. */
export function saysReady(result: Result, port: number) {
  if (result.data?.state !== "running" || saysDown(result) || verdictIn(result) === "failed") return false;
  return (
    result.data.ports?.includes(port) || new RegExp(`, listening on ports? [\\d, ]*${port}`).test(headline(result))
  );
}

export const tellsOfFailure = (notice: string, id: string) =>
  notice.split("\n").some((line) => line.startsWith(`${id} `) && (DOWN.test(line) || /\b(fail|exited)/.test(line)));
