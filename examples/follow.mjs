// Prints a log's cleaned lines with their offsets, and goes on following it: node follow.mjs LOG [STOP TEXT]
import { once } from "node:events";
import { lines, sanitize, tailFile } from "pi-bg-streams/streams";
import { takeWhile } from "rxjs";

const [path = "", stopText] = process.argv.slice(2);
// If whoever reads our output is slow, the log is read no faster.
const ready = () => process.stdout.writableNeedDrain && once(process.stdout, "drain");

tailFile(path, { ready })
  .pipe(
    sanitize(),
    lines({ partialAfterMs: Number.POSITIVE_INFINITY }),
    takeWhile(({ text }) => !stopText || !text.includes(stopText), true),
  )
  .subscribe({
    next: ({ start, text }) => console.log(`${start}\t${text}`),
    error(error) {
      console.error(error.message);
      process.exitCode = 1;
    },
  });
