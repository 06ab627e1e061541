// How a tool and its scratch project are described.
//
// In any text, %SEEN% is a file outside the project where the code records each version that runs, and %PORT% is a
// free port: a part's own, or else the first part's.

/** A `syntax` fault stops the code from loading. A `run` fault shows only when its work is done. */
export type Fault = "syntax" | "run";
/** One state of a part. No version is used twice. `ms` is how long its build, test or start takes. */
export type Revision = { version: string; fault?: Fault; ms: number };

/** A source file that the driver changes. Broken code must name its version in the error or in %SEEN%. */
export type Part = {
  path: string;
  /** The first line, which is all that changes. */
  line: (revision: Revision) => string;
  rest: string;
  /** A build output that holds the version, for code that never runs. */
  built?: string;
  /** The URL path that answers with the version, and with `instance` and the server's pid. */
  page?: string;
};

export type Tool = {
  name: string;
  command: string;
  parts: Part[];
  files?: Record<string, string | object>;
  /** It is skipped unless it has all of these. */
  programs: string[];
  npm?: string[];
  conda?: string[];
  /** Turns off its telemetry and update checks. */
  env?: Record<string, string>;
  /** It compiles only when a page is requested. */
  onRequest?: boolean;
  /** Nobody requests its pages, as when no browser is open. */
  isUnvisited?: boolean;
  /** Its project imports the installed packages. */
  linksModules?: boolean;
  /** Its share of the answers, if not 1. */
  share?: number;
};

export const isServer = (tool: Tool) => tool.parts.some(({ page }) => page);
