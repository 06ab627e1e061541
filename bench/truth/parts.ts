// The source files that the tools' projects are made of.
import type { Part, Revision } from "./tool.ts";

/** A stray word is a syntax error, and every parser then quotes it or its line. */
const stray = ({ version, fault }: Revision) => (fault === "syntax" ? ` ${version}` : "");
const scriptLine = (revision: Revision) =>
  `const [version, works, ms] = ["${revision.version}", ${!revision.fault}, ${revision.ms}]${stray(revision)};`;
const pythonLine = (revision: Revision) =>
  `version, works, ms = "${revision.version}", ${revision.fault ? "False" : "True"}, ${revision.ms}${stray(revision)}`;

const RECORD = `const record = (text) => process.getBuiltinModule("fs").appendFileSync("%SEEN%", text + "\\n");
record(version);`;
const WORK = `async function work() {
  await new Promise((resolve) => setTimeout(resolve, ms));
  if (!works) throw new Error("no total in " + version);
}`;

export const script = (path: string, rest: string, more: Partial<Part> = {}): Part => ({
  path,
  line: scriptLine,
  rest,
  ...more,
});

/** Code whose `work` a test calls. */
export const tested = (path: string, exporting = "module.exports = { work };") =>
  script(path, `${RECORD}\n${WORK}\n${exporting}`);

export const typed = (folder: string): Part => ({
  path: `${folder}src/code.ts`,
  line: ({ version, fault }) => `export const version: string = ${fault ? version : `"${version}"`};`,
  rest: "export const size = version.length;",
  built: `${folder}dist/code.js`,
});
export const TSCONFIG = {
  compilerOptions: { rootDir: "src", outDir: "dist", lib: ["es5"], types: [] },
  include: ["src"],
};

/** Code that is only parsed, so any fault must be one of syntax. */
export const bundled = (path: string, more: Partial<Part> = {}) =>
  script(path, "console.log(version, works, ms);", {
    line: (revision) => scriptLine({ ...revision, fault: revision.fault && "syntax" }),
    ...more,
  });
/** The body of a build step that has the file's `source`. It keeps a core busy, as a real build does. */
export const SLOW_BUILD = `process.getBuiltinModule("fs").appendFileSync("%SEEN%", source);
  for (const end = Date.now() + Number(/(\\d+)\\]/.exec(source)?.[1] ?? 0); Date.now() < end; );`;

export const nodeServer = (path: string) =>
  script(
    path,
    `${RECORD}\n${WORK}
const server = process.getBuiltinModule("http").createServer((_, reply) => reply.end(version + " instance " + process.pid));
work().then(() =>
  server.listen(%PORT%, "127.0.0.1", () => {
    record("listened " + version + " " + Date.now());
    console.log("listening on http://127.0.0.1:%PORT%");
  }),
);`,
    { page: "/" },
  );

/** `rest` serves `answer`. */
export const pythonServer = (path: string, rest: string): Part => ({
  path,
  line: pythonLine,
  rest: `import os, time
with open("%SEEN%", "a") as seen:
    print(version, file=seen)
time.sleep(ms / 1000)
if not works:
    raise RuntimeError("no total in " + version)
answer = f"{version} instance {os.getpid()}"
${rest}`,
  page: "/",
});
export const PYTHON = "python=3.13";
