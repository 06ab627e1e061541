/** A vitest reporter that ends a run by saying what was skipped, and what that needs. */
export function skipReport() {
  let isFiltered = false;
  return {
    onInit({ config }) {
      isFiltered = Boolean(config.testNamePattern);
    },
    onTestRunEnd(modules) {
      const skipped = modules.flatMap((module) => [...module.children.allTests("skipped")]);
      // A test that was left out by -t has no note, and neither has one that is for another system.
      const reasons = Map.groupBy(skipped, (test) => test.result().note ?? (isFiltered ? "" : "needs another system"));
      reasons.delete("");
      if (reasons.size === 0)
        console.log(isFiltered ? "Nothing that was asked for was skipped." : "Nothing was skipped.");
      for (const [reason, tests] of reasons) {
        const files = new Set(tests.map(({ module }) => module.relativeModuleId));
        console.log(`Skipped ${tests.length} in ${[...files].join(", ")}: ${reason}`);
      }
    },
  };
}
