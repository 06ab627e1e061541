// All that start-up can do without, rxjs included. It is one chunk of the bundle, so that once it has loaded, no view
// stalls to load more and no upgrade can take a part of it away.
export { runCommand } from "../ui/command/command.ts";
export { complete } from "../ui/command/completion.ts";
export { cleanUp } from "./clean-up.ts";
export { carryOut } from "./requests.ts";
export { Runtime } from "./runtime.ts";
