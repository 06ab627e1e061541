import { isAbsolute, relative, sep } from "node:path";
import { storedSpec } from "../store/records.ts";
import type { TaskSpec } from "../task/spec.ts";

/** A command as `bash`, `/bg run` or a stack's entry asks for it. Its `cwd` may be relative, or absent. */
export interface StartRequest extends Omit<TaskSpec, "cwd"> {
  readonly cwd?: string | undefined;
  readonly background?: boolean | undefined;
}

/** A stack as it is written. */
export interface Declaration {
  /** The file that has it. */
  readonly source: string;
  readonly requests: readonly StartRequest[];
  /** What was passed over in that file. */
  readonly remarks: readonly string[];
}

export const invalidStack = (source: string, cause: string): Error =>
  new Error(`The stack in ${source} is invalid. ${cause}`);

/** `folder` is where the request's `cwd` leads. */
export const specFrom = ({ background: _background, ...request }: StartRequest, folder: string): TaskSpec => ({
  ...request,
  cwd: folder,
  name: request.name?.trim() || undefined,
  timeout: request.timeout || undefined,
  server: request.server || (request.ready ? true : undefined),
});

/** The shortest request that gives `spec` in `project`, and its like in any copy of that folder. */
export function requestFor(spec: TaskSpec, project: string): StartRequest {
  const { name, command, cwd, ...options } = storedSpec({ ...spec, server: spec.server && !spec.ready });
  const within = relative(project, cwd);
  const folder = within.split(sep)[0] === ".." || isAbsolute(within) ? cwd : within.replaceAll(sep, "/");
  return { ...(name && { name }), command, ...(folder && { cwd: folder }), ...options };
}
