// Lines that tell a reader nothing, whatever went wrong.

const RULER = /^\s*(?:([-=_*~#─━⎯┈═])\1{7,}(?:\[\d+\/\d+\]⎯)?|(?:_ ){8,}_?|[─━⎯═]+)\s*$/;
/** A watcher's keys. A question, such as "Press y to continue", is not one. */
const KEY_HINT =
  /^[\s›➜*-]*(?:Watch Usage\b|(?:press|type|hit) (?:`?\w`?|enter|ctrl[-+]c)(?: \+ enter| followed by enter)? to (?:show|quit|stop|exit watch|(?:re-?)?run|filter|trigger|update|clear)\b)/i;
/** What runtimes and package managers warn of, whatever the command does. */
const STOCK_WARNING =
  /^(?:npm (?:warn|WARN) (?:deprecated|config|Unknown)|npm notice|\(node:\d+\) (?:\[\w+\] )?(?:Deprecation|Experimental)Warning: |\(Use `node --trace-|\S+:\d+: (?:Pending)?DeprecationWarning: )/;

/** Takes a line without its prefix. */
export const isNoise = (text: string): boolean => RULER.test(text) || KEY_HINT.test(text) || STOCK_WARNING.test(text);
