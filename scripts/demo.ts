// Real Pi, the extension and real commands, with a scripted model in a scratch home.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { makeHome, PROJECT, piCommand } from "../test/support/home.ts";
import { type Call, type Response, textOf } from "../test/support/model.ts";
import { startPi } from "../test/support/pi.ts";
import { until } from "../test/support/until.ts";

const INTRO = "The model in this demo is a fixed script, not an AI. It runs offline and needs no API key.";
const PROMPT = "Build the project, start the server and run the tests.";
const OUTRO =
  'That was the script. Try /bg, /bg run <command>, or a prompt such as [["bash",{"command":"seq 9; sleep 60"}]].';

const changeDecimals = (from: number, to: number): Call[] => [
  ["edit", { path: "price.mjs", edits: [{ oldText: `toFixed(${from})`, newText: `toFixed(${to})` }] }],
  ["bash_output", { id: "watch", wait: 60 }],
];

/** Each step is played once the model has been sent `after`. */
const STEPS: (Response & { after: RegExp; proves: string })[] = [
  {
    after: /run the tests/,
    proves: "the prompt reaches the model",
    text: `${INTRO}\n\nI'll build in the background.`,
    calls: [["bash", { command: "node build.mjs 300", name: "build", background: true }]],
  },
  {
    after: /Started background task bg-1/,
    proves: "a job starts in the background",
    text: "Meanwhile, the server.",
    calls: [["bash", { command: "node server.mjs", name: "web", waitFor: "Listening on" }]],
  },
  {
    after: /"Listening on" appeared after/,
    proves: "waitFor returns when the server is up",
    text: "The server is up. I'll end my turn until the build reports.",
  },
  {
    after: /bg-1 \(build\) exited \(code 0\)/,
    proves: "the job's notice wakes the model",
    text: "The build passed. Now the tests.",
    calls: [["bash", { command: "node test.mjs", name: "tests", background: true }]],
  },
  { after: /Started background task bg-3/, proves: "a second job starts", text: "Waiting for the tests." },
  {
    after: /bg-3 \(tests\) exited \(code 1\).*expected 1749 to be 1750/s,
    proves: "a failure's notice holds the reason, from 260 lines above the end",
    text: "The notice's digest says why: expected 1749 to be 1750, for 1944 cents. I'll stop the server.",
    calls: [["bash_kill", { id: "web" }]],
  },
  {
    after: /\(web\) stopped after/,
    proves: "the server is killed",
    text: "Now the edit loop. I start a watcher once.",
    calls: [["bash", { command: "node --watch --test-reporter=spec price.test.mjs", name: "watch", watcher: true }]],
  },
  {
    after: /round 1 passed/,
    proves: "a watcher starts green",
    text: "I'll simplify the price format, and ask for the verdict in the same response.",
    calls: changeDecimals(2, 1),
  },
  {
    after: /round \d+ failed.*\$19\.5/s,
    proves: "the edit turns it red",
    text: "That broke a test: prices need two decimals. I'll put it back.",
    calls: changeDecimals(1, 2),
  },
  { after: /\(watch\): round \d+ passed/, proves: "the fix turns it green", text: OUTRO },
];

const isTerminal = process.stdin.isTTY && process.stdout.isTTY;
const show = (who: string, text: string) => isTerminal || console.log(`\n[${who}]\n${text}`);
const home = await makeHome();
cpSync(join(import.meta.dirname, "demo-project"), home.cwd, { recursive: true });

let played = 0;
home.model.respond = ({ body, news }) => {
  for (const message of news) if (/user|tool/.test(message.role)) show("to the model", textOf(message));
  const step = STEPS[played];
  if (!step) return undefined;
  if (!step.after.test(body.messages.map(textOf).join("\n"))) return { text: "Waiting." };
  played++;
  show(
    "scripted model",
    [step.text, ...(step.calls ?? []).map(([name, args]) => `${name} ${JSON.stringify(args)}`)].join("\n"),
  );
  return step;
};

try {
  console.log(`${INTRO} Your own Pi set-up is not touched.`);
  if (isTerminal) {
    await once(
      spawn(...piCommand(["-e", PROJECT, PROMPT]), { cwd: home.cwd, env: home.env, stdio: "inherit" }),
      "exit",
    );
  } else {
    const pi = await startPi(home, { extensions: [PROJECT] });
    await pi.command(PROMPT);
    await until(
      () => played === STEPS.length,
      () => `this step: ${STEPS[played].proves}`,
      90_000,
    );
    await pi.stop();
    await until(() => home.processes().length === 0, "every process to be gone");
    console.log(`\n${STEPS.map(({ proves }) => `ok  ${proves}`).join("\n")}`);
  }
} finally {
  home.remove();
}
