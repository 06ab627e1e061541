import { writeFileSync } from "node:fs";
import { SettingsSchema } from "../src/pi/settings.ts";

const { required: _allOptional, ...backgroundBash } = SettingsSchema;
export const schema = {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  title: "The pi-bg-streams part of Pi's settings.json",
  type: "object",
  properties: { backgroundBash: { ...backgroundBash, additionalProperties: false } },
};

if (process.argv[1] === import.meta.filename) {
  writeFileSync("settings.schema.json", `${JSON.stringify(schema, null, 2)}\n`);
}
