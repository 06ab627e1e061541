// A project's stack: the commands that its settings or its Procfile declare, checked and put in order.
import { messageOf } from "../../streams/errors.ts";
import { oneLine } from "../../streams/text/clean.ts";
import { checkSpec } from "../starting/admission.ts";
import type { Declaration, StartRequest } from "../starting/request.ts";
import { invalidStack } from "../starting/request.ts";
import type { Service } from "../store/journal/services.ts";
import type { TaskSpec } from "../task/spec.ts";
import { inStartOrder, serviceNamed } from "./order.ts";

const MAX_ENTRIES = 100;

export interface Stack extends Omit<Declaration, "requests"> {
  /** Each comes behind those that it starts after. */
  readonly entries: readonly Service[];
}

function checkEntry(entry: Service, all: readonly Service[]): void {
  const { name, spec } = entry;
  if (!name) throw new Error("It has no name.");
  if (!spec.command.trim()) throw new Error("Its command is empty.");
  checkSpec(spec);
  if (serviceNamed(all, name) !== entry) throw new Error("Another entry has the same name.");
  const unknown = spec.after?.find((other) => !serviceNamed(all, other));
  if (unknown === undefined) return;
  const names = oneLine(all.map((other) => other.name).join(", "), 400);
  throw new Error(`It comes after "${oneLine(unknown, 80)}", which is not in the stack. These are: ${names}.`);
}

/** Throws, naming the entry and the cause, if any part of the stack is wrong. */
export function checkedStack(
  { requests, ...declared }: Declaration,
  specOf: (request: StartRequest) => TaskSpec,
): Stack {
  const invalid = (cause: string): never => {
    throw invalidStack(declared.source, cause);
  };
  if (requests.length > MAX_ENTRIES) invalid(`It has ${requests.length} entries, and the limit is ${MAX_ENTRIES}.`);
  const all = requests.map(specOf).map((spec) => ({ name: spec.name ?? "", spec }));
  for (const entry of all) {
    try {
      checkEntry(entry, all);
    } catch (error) {
      invalid(`Entry "${oneLine(entry.name, 80)}": ${messageOf(error)}`);
    }
  }
  const entries = inStartOrder(all, all, (cycle) =>
    invalid(`These wait for each other in a cycle: ${cycle.map(({ name }) => name).join(" → ")}.`),
  );
  return { ...declared, entries };
}
