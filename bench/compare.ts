// Measures us beside Pi's own bash and four peers, through real Pi: npm run bench [-- FIGURE ... growth]
import { FELT } from "./felt.ts";
import { COMPARED, type Figure } from "./figures.ts";
import { printGrowth } from "./growth.ts";
import { printMachine, printTable, progress, rounded } from "./measure.ts";
import { BARE, installPeers, OURS, withPi } from "./systems.ts";

const FIGURES = { ...FELT, ...COMPARED };
const known = [...Object.keys(FIGURES), "growth"];
const wanted = process.argv.length > 2 ? process.argv.slice(2) : known;
const unknown = wanted.find((key) => !known.includes(key));
if (unknown) throw new Error(`Unknown figure ${unknown}. The figures are ${known.join(", ")}.`);

function score({ against }: Figure, [bare, ours, ...peers]: (number | undefined)[]) {
  if (against === "times the best peer") return ours / Math.min(...peers.filter((value) => value !== undefined));
  return against === "times Pi" ? ours / bare : against === "above Pi" ? ours - bare : ours;
}

printMachine();
const systems = [BARE, OURS, ...installPeers()];
progress("warming Pi's cache of transpiled extensions");
for (const system of systems) await withPi(system, (pi) => pi.call("read", { path: "absent" }));

const rows = [];
for (const figure of wanted.flatMap((key) => FIGURES[key] ?? [])) {
  progress(figure.title);
  const measured = systems.filter(figure.applies ?? (() => true));
  const results = await figure.measure(measured);
  const values = systems.map((system) => results[measured.indexOf(system)]);
  const ours = score(figure, values);
  const unit = figure.against === "itself" ? "" : ` ${figure.against}`;
  rows.push([
    figure.title,
    ...values,
    rounded(ours) + unit,
    `${figure.target ?? "-"}${ours > figure.target ? ", MISSED" : ""}`,
  ]);
}
if (rows.length > 0) printTable(["Figure", ...systems.map(({ name }) => name), "Ours", "Target"], rows);
if (wanted.includes("growth")) await printGrowth();
