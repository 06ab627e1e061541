const KEY = Symbol.for("pi-bg-streams");

/**
 * The one value called `name` in this process. `/reload` evaluates our modules afresh, so what must outlive it is
 * kept on `globalThis`. Names carry a version: a release that changes a value's shape gives it a new one.
 */
export function processWide<T>(name: string, create: () => T): T {
  const holder = globalThis as { [KEY]?: Map<string, unknown> };
  holder[KEY] ??= new Map();
  if (!holder[KEY].has(name)) holder[KEY].set(name, create());
  return holder[KEY].get(name) as T;
}
