import "../../../strip-types.mjs";

await import("./main.ts");
