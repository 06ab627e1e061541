// Checks verdicts and readiness against real tools in real Pi, while the code is broken and mended at random:
//
//   npm run truth [-- --answers N --seed N --tools a,b --jobs N --host macos --extension PATH]
//
// Any false answer fails the run, and so does a share of clear answers under --least-clear PERCENT.
// --held-out takes the tools that the rules were not tuned on. --install only installs the tools, into .truth/ or
// $TRUTH_TOOLS. --bare only tries their projects without Pi, and shows what they print.
import { createHash, randomInt } from "node:crypto";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { PROJECT } from "../test/support/home.ts";
import { progress } from "./measure.ts";
import { randomFrom } from "./soak/random.ts";
import { checkBare } from "./truth/bare.ts";
import { HELD_OUT } from "./truth/held-out.ts";
import { closeHome, openHome } from "./truth/homes.ts";
import { install, isInstalled } from "./truth/install.ts";
import { Project } from "./truth/project.ts";
import { Session } from "./truth/session.ts";
import { Step } from "./truth/steps.ts";
import { Tally } from "./truth/tally.ts";
import type { Tool } from "./truth/tool.ts";
import { TOOLS } from "./truth/tools.ts";
import { TRACES } from "./truth/trace.ts";

/** Each request carries the whole conversation, so a long session costs more than a new Pi. */
const ANSWERS_PER_SESSION = 45;

const { values } = parseArgs({
  options: {
    answers: { type: "string", default: "2000" },
    seed: { type: "string", default: String(randomInt(2 ** 31)) },
    jobs: { type: "string", default: "5" },
    "least-clear": { type: "string", default: "95" },
    tools: { type: "string" },
    host: { type: "string" },
    extension: { type: "string", default: PROJECT },
    "held-out": { type: "boolean" },
    install: { type: "boolean" },
    bare: { type: "boolean" },
  },
});
const [wanted, seed, jobs] = [values.answers, values.seed, values.jobs].map(Number);
if (![wanted, seed, jobs].every(Number.isInteger) || wanted < 1 || jobs < 1)
  throw new Error("--answers, --seed and --jobs take whole numbers.");
if (values.host && values.host !== "macos") throw new Error("--host takes macos.");
const extension = resolve(process.env.INIT_CWD ?? ".", values.extension);
if (!existsSync(extension)) throw new Error(`There is no extension at ${extension}.`);

const known = values["held-out"] ? HELD_OUT : TOOLS;
const chosen = (values.tools?.split(",") ?? known.map(({ name }) => name)).map((name) => {
  const tool = known.find((one) => one.name === name);
  if (!tool) throw new Error(`There is no tool "${name}" among ${known.map((one) => one.name).join(", ")}.`);
  return tool;
});
if (values.install) install(chosen);
const tools = chosen.filter(isInstalled);
const skipped = chosen.filter((tool) => !tools.includes(tool)).map(({ name }) => name);
if (skipped.length > 0) console.log(`Skipped, for lack of \`npm run truth -- --install\`: ${skipped.join(", ")}.`);
if (values.install) process.exit(skipped.length > 0 ? 1 : 0);
if (tools.length === 0) process.exit(1);

async function inProject<T>(tool: Tool, work: (project: Project) => Promise<T>) {
  const project = new Project(tool, await openHome(tool, values.host));
  try {
    await project.create();
    return await work(project);
  } finally {
    project.log.close();
    closeHome(project.home);
  }
}

async function sideBySide<T>(items: T[], work: (item: T) => Promise<unknown>) {
  const queue = items.values();
  const worker = async () => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: jobs }, worker));
}

if (values.bare) {
  const wrong = [];
  // With no Pi, nobody would ask an unvisited server to compile.
  const visited = tools.filter(({ isUnvisited }) => !isUnvisited);
  await sideBySide(visited, async (tool) => (await inProject(tool, checkBare)) || wrong.push(tool.name));
  console.log(wrong.length > 0 ? `\nNot as described: ${wrong.join(", ")}.` : "\nAll are as described.");
  process.exit(wrong.length > 0 ? 1 : 0);
}

const tally = new Tally(Number(values["least-clear"]));
const shares = tools.reduce((sum, { share = 1 }) => sum + share, 0);
const sessions = tools.flatMap((tool) => {
  const answers = (wanted * (tool.share ?? 1)) / shares;
  const length = Math.ceil(answers / ANSWERS_PER_SESSION);
  return Array.from({ length }, (_, index) => ({ tool, number: index + 1, answers: answers / length }));
});
/** A step's choices depend on nothing else in the run, so `--tools` repeats them for one tool. */
const randomFor = (...place: unknown[]) =>
  randomFrom(
    createHash("sha256")
      .update([seed, ...place].join())
      .digest()
      .readUInt32BE(),
  );

async function drive(project: Project, number: number, answers: number) {
  const session = new Session(project, tally, seed, number);
  try {
    await session.open(extension);
    for (let step = 1; session.answers < answers; step++) {
      await new Step(session, randomFor(project.tool.name, number, step)).take();
    }
    await session.close();
  } catch (error) {
    session.count("error", error.stack);
  }
  progress(`${tally.answers} of ${wanted} answers, after ${project.tool.name}`);
}

console.log(`Seed ${seed}. The seed fixes the random choices; the machine's timing still varies.`);
await sideBySide(
  sessions.sort((a, b) => a.number - b.number),
  ({ tool, number, answers }) => inProject(tool, (project) => drive(project, number, answers)),
);
tally.print();
if (existsSync(TRACES)) console.log(`Traces: ${TRACES}`);
process.exitCode = tally.hasPassed ? 0 : 1;
