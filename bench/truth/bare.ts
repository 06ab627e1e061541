// Checks a tool's description against the tool alone, with no Pi: does it see each change, and serve what works?
import { spawn } from "node:child_process";
import { openSync } from "node:fs";
import { join } from "node:path";
import { until } from "../../test/support/until.ts";
import { change } from "./changes.ts";
import { WAIT_SECONDS } from "./homes.ts";
import { fetchPage, pageWords } from "./pages.ts";
import type { Project } from "./project.ts";

export async function checkBare(project: Project) {
  const { home, log, tool } = project;
  const path = join(home.root, "bare.log");
  const output = openSync(path, "a");
  const env = { ...home.env, PYTHONUNBUFFERED: "1" };
  spawn(project.command, { shell: true, cwd: home.cwd, env, stdio: ["pipe", output, output] });
  log.follow(path);
  project.stirredAt = Date.now();
  await until(() => log.lines.length > 0, `the first output of ${tool.name}`);
  await project.comesUp(1000 * WAIT_SECONDS);

  const report = [`\n${tool.name}: ${project.command}`];
  let isRight = true;
  let shown = 0;
  async function check(source = project.sources[0]) {
    await project.requestPages();
    await project.settle();
    const page = source.url && (await fetchPage(source.url, 1500));
    const { version, fault } = source.revision;
    const servesRightly = !page || (fault ? !page.version : page.version === version && Boolean(page.instance));
    const isFine = project.wasSeen(source) && servesRightly;
    isRight &&= isFine;
    const seen = `${project.wasSeen(source) ? "seen" : "not seen"}${page ? `, serves ${pageWords(page)}` : ""}`;
    report.push(`${isFine ? "ok" : "WRONG"} ${source.path} ${JSON.stringify(source.revision)}: ${seen}`);
    for (const { at, text } of log.lines.slice(shown)) report.push(`  ${at - project.stirredAt} ms | ${text}`);
    shown = log.lines.length;
  }

  await check();
  for (const source of project.sources) {
    for (const [fault, ms] of [
      ["run", 500],
      [undefined, 500],
      ["syntax", 0],
      [undefined, 0],
    ] as const) {
      await change(project, source, project.newRevision(fault, ms), "the person's save");
      await check(source);
    }
  }
  console.log(report.join("\n"));
  return isRight;
}
