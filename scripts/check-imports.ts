// Checks that imports point the way that docs/architecture.md says: node scripts/check-imports.ts [FOLDER]
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const SOURCE = process.argv[2] ?? "src";
const OUTSIDE_ENGINE = /^(tools|ui|wording|cli)\//;
const PI = /^@earendil-works\//;
const RULES: { from: RegExp; never: RegExp; why: string }[] = [
  {
    from: /^(streams|process|engine|wording|cli)\//,
    never: /^(@earendil-works\/|typebox)/,
    why: "it must run without Pi",
  },
  { from: /^streams\//, never: /^\.\/(?!streams\/)/, why: "the library imports nothing of ours" },
  { from: /^process\//, never: /^\.\/(?!streams\/|process\/)/, why: "processes import only the library" },
  {
    from: /^engine\//,
    never: /^\.\/(?!streams\/|process\/|engine\/)/,
    why: "the engine imports only processes and the library",
  },
  { from: /^(tools|wording|cli)\//, never: /^\.\/ui\//, why: "only the wiring imports ui" },
  { from: /^(ui|wording|cli)\//, never: /^\.\/tools\//, why: "only the wiring imports tools" },
  { from: /^(tools|ui|wording)\//, never: /^\.\/cli\//, why: "nothing imports cli" },
  { from: OUTSIDE_ENGINE, never: /^\.\/pi\//, why: "nothing imports the wiring" },
  {
    from: OUTSIDE_ENGINE,
    never: /^\.\/(process\/|engine\/(?!index\.ts))/,
    why: "the engine is reached through its facade, engine/index.ts",
  },
];
/** What the facade's classes have for the engine's own use. */
const INSIDES = /\.(attention|execution|dispatch)\b|(?<!taskShape)\.state\b|\bengine\.platform\b/;

function importsOf(file: string) {
  const source = readFileSync(join(SOURCE, file), "utf8");
  const found = source.matchAll(/^(?:import|export)( type)?\s(?:[^;"]*?\sfrom )?"([^"]+)";|\bimport\("([^"]+)"\)/gm);
  return [...found].map(([, typeOnly, eager, lazy]) => {
    const name = eager ?? lazy;
    return { target: name.startsWith(".") ? `./${join(dirname(file), name)}` : name, loads: !typeOnly && !lazy };
  });
}

const files = readdirSync(SOURCE, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".ts"));
const faults = files.flatMap((file) =>
  importsOf(file).flatMap(({ target }) =>
    RULES.filter(({ from, never }) => from.test(file) && never.test(target)).map(
      ({ why }) => `${file} imports ${target}: ${why}`,
    ),
  ),
);

for (const file of files.filter((file) => OUTSIDE_ENGINE.test(file))) {
  const used = INSIDES.exec(readFileSync(join(SOURCE, file), "utf8"))?.[0];
  if (used) faults.push(`${file} uses ${used}: outside the engine, a task is known by its facts`);
}

// Type imports count too: a cycle of types ties files together as much for a reader.
const finished = new Set<string>();
function findCycles(file: string, trail: string[]) {
  if (trail.includes(file)) faults.push(`import cycle: ${[...trail.slice(trail.indexOf(file)), file].join(" → ")}`);
  if (trail.includes(file) || finished.has(file) || !files.includes(file)) return;
  for (const { target } of importsOf(file)) findCycles(target.replace(/^\.\//, ""), [...trail, file]);
  finished.add(file);
}
for (const file of files) findCycles(file, []);

const atStartUp = new Set(["index.ts", "pi/extension.ts"].filter((file) => files.includes(file)));
for (const file of atStartUp) {
  for (const { target } of importsOf(file).filter(({ loads }) => loads)) {
    if (target.startsWith("./")) atStartUp.add(target.slice(2));
    else if (!PI.test(target) && !/^(node:|typebox)/.test(target)) faults.push(`${file} loads ${target} at start-up`);
  }
}

console.log(
  faults.join("\n") || `Imports point the right way in ${files.length} files; ${atStartUp.size} load at start-up.`,
);
process.exitCode = faults.length > 0 ? 1 : 0;
