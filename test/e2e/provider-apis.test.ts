// What our tools look like in the request of each of Pi's provider APIs, as a mock on loopback receives it.
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { zstdDecompressSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { prepareArguments } from "../../src/tools/calls/arguments.ts";
import { TOOLS } from "../../src/tools/definitions.ts";
import { useHome, usePi } from "../support/fixtures.ts";
import { until } from "../support/until.ts";

const types = readFileSync(new URL("types.d.ts", import.meta.resolve("@earendil-works/pi-ai")), "utf8");
const APIS = [.../type KnownApi = (.*);/.exec(types)[1].matchAll(/"(.*?)"/g)].map(([, api]) => api);
const claims = { "https://api.openai.com/auth": { chatgpt_account_id: "mock" } };
/** The Codex API reads an account from its key. */
const KEY = `mock.${Buffer.from(JSON.stringify(claims)).toString("base64")}.mock`;

/** Every tool declaration in a request, wherever and however the API nests it. */
function* declarationsIn(value) {
  if (!value || typeof value !== "object") return;
  const schema = value.parameters ?? value.input_schema ?? value.parametersJsonSchema ?? value.inputSchema?.json;
  if (value.name in TOOLS && schema) yield { ...value, schema };
  else for (const inner of Object.values(value)) yield* declarationsIn(inner);
}

/** What a model gives that must fill in everything and wants nothing. */
const filledIn = ({ properties }) =>
  Object.fromEntries(
    Object.entries(properties).map(([name, schema]) => [
      name,
      ["id", "command"].includes(name)
        ? "x"
        : (schema.enum?.[0] ?? { string: "", number: 0, boolean: false, array: [] }[schema.type.toLowerCase()]),
    ]),
  );

test("every provider API sends schemas that a model can fill in without setting anything", {
  timeout: 240_000,
}, async () => {
  const bodies = new Map();
  const server = createServer(async (request, response) => {
    const bytes = Buffer.concat(await request.toArray());
    const text = request.headers["content-encoding"] === "zstd" ? zstdDecompressSync(bytes) : bytes;
    if (text.length > 0) bodies.set(request.url.split("/")[1], JSON.parse(text.toString()));
    response.writeHead(400, { "content-type": "application/json" }).end('{"error":{"message":"mock"}}');
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const env = {
    AWS_BEDROCK_FORCE_HTTP1: "1",
    AWS_BEDROCK_SKIP_AUTH: "1",
    AWS_REGION: "us-east-1",
    AWS_EC2_METADATA_DISABLED: "true",
    METADATA_SERVER_DETECTION: "none",
  };
  const home = await useHome({ settings: { transport: "sse", retry: { enabled: false } }, env });
  // Nothing inherited may send a request anywhere but to the mock.
  for (const name of Object.keys(home.env)) {
    if (/^(AWS|AZURE|GOOGLE|GEMINI|OPENAI|ANTHROPIC)_|_proxy$/i.test(name) && !(name in env)) delete home.env[name];
  }
  const mockOf = (api) => ({
    api,
    baseUrl: `http://127.0.0.1:${server.address().port}/${api}`,
    apiKey: KEY,
    authHeader: true,
    models: [{ id: "mock" }],
  });
  const providers = {
    offline: home.model.provider,
    ...Object.fromEntries(APIS.map((api) => [`mock-${api}`, mockOf(api)])),
  };
  writeFileSync(join(home.agent, "models.json"), JSON.stringify({ providers }));
  const pi = await usePi({ home });

  for (const api of APIS) {
    await pi.idle();
    expect((await pi.send({ type: "set_model", provider: `mock-${api}`, modelId: "mock" })).success, api).toBe(true);
    await pi.command("hello");
    await until(
      () => bodies.has(api),
      () => `the request of ${api}: ${JSON.stringify(pi.events.slice(-3)).slice(0, 2000)}`,
    );
    const declared = [...declarationsIn(bodies.get(api))];
    expect(new Set(declared.map(({ name }) => name)), api).toEqual(new Set(Object.keys(TOOLS)));
    for (const { name, schema } of declared) {
      const least = name === "bash" ? { command: "x" } : name === "bash_tasks" ? {} : { id: "x" };
      expect(prepareArguments(name, filledIn(schema)), `${api} ${name}`).toEqual(least);
    }
  }
});
