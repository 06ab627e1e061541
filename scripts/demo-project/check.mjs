// A pretend type checker in watch mode, whose first round fails.
console.log("Starting compilation in watch mode...");
console.log("src/cart.ts(12,7): error TS2322: Type 'string' is not assignable to type 'number'.");
console.log("Found 1 error. Watching for file changes.");
process.stdin.resume();
