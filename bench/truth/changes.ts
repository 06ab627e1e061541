// The ways in which a file gets changed.
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Call } from "../../test/support/model.ts";
import type { Project, Source } from "./project.ts";
import type { Revision } from "./tool.ts";

export const BY_MODEL = ["edit", "write", "sed", "git stash", "git checkout"] as const;
export const BY_PERSON = ["the person's save", "the person's save by renaming"] as const;
export type Way = (typeof BY_MODEL)[number] | (typeof BY_PERSON)[number];

export function sedCommand(source: Source, revision: Revision) {
  const inPlace = process.platform === "darwin" ? "-i ''" : "-i";
  return `sed ${inPlace} '1s/.*/${source.line(revision).replace(/[\\/&]/g, "\\$&")}/' ${source.path}`;
}

/** Commits the text without touching the working tree, so that git can then "restore" a version that is new. */
const commit = (project: Project, path: string, text: string) =>
  project.shell(
    `git add -A && git update-index --cacheinfo "100644,$(printf %s "$2" | git hash-object -w --stdin),$1" &&
      git commit -qm Next`,
    path,
    text,
  );

/** Gives the call that makes the change. A person's save needs none, and is made at once. */
export async function change(project: Project, source: Source, revision: Revision, way: Way): Promise<Call[]> {
  const { path } = source;
  const text = project.textOf(source, revision);
  const oldText = source.line(source.revision);
  if (way.startsWith("git")) await commit(project, path, text);
  source.revision = revision;
  project.stirredAt = Date.now();
  switch (way) {
    case "edit":
      return [["edit", { path, edits: [{ oldText, newText: source.line(revision) }] }]];
    case "write":
      return [["write", { path, content: text }]];
    case "sed":
      return [["bash", { command: sedCommand(source, revision) }]];
    case "git stash":
      return [["bash", { command: "git stash" }]];
    case "git checkout":
      return [["bash", { command: `git checkout -- ${path}` }]];
    case "the person's save":
      project.write(path, text);
      return [];
    default: {
      const draft = join(project.home.root, "draft");
      writeFileSync(draft, text);
      renameSync(draft, join(project.home.cwd, path));
      return [];
    }
  }
}
