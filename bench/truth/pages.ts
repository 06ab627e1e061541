// Asks the scratch servers which version and instance they run.
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer, get } from "node:http";

/** `version` is set only if the request succeeded. */
export type Page = { text: string; version?: string; instance?: string };

/** Reads a response in the form that `curl -i` prints. */
export function parsePage(text: string): Page {
  if (!/^HTTP\S+ 200/.test(text)) return { text };
  return { text, version: /rev_\d+/.exec(text)?.[0], instance: /instance:? (\d+)/.exec(text)?.[1] };
}

export const pageWords = ({ text, version, instance }: Page) =>
  version ? `${version} from instance ${instance}` : text.split(/\r?\n/)[0] || "nothing";

export async function fetchPage(url: string, ms: number): Promise<Page> {
  try {
    const request = get(url, { agent: false, signal: AbortSignal.timeout(ms) }).on("error", () => {});
    const [response] = await once(request, "response");
    const body = Buffer.concat(await response.toArray());
    return parsePage(`HTTP/1.1 ${response.statusCode}\ninstance: ${response.headers.instance}\n\n${body}`);
  } catch {
    return { text: "" };
  }
}

export const OLD_ANSWER = "rev_0000 instance 0";

/** A server in the driver's own process, which no task has anything to do with. */
export async function holdPort(port: number) {
  const server = createServer((_, reply) => reply.end(OLD_ANSWER)).listen(port, "127.0.0.1");
  await once(server, "listening");
  return async () => {
    server.close().closeAllConnections();
    await once(server, "close");
  };
}

const given = new Set<number>();

/** Below the ephemeral ports, which a client could take while the server is down. Spaced for tools that try the next. */
export async function freePort(): Promise<number> {
  const port = 10_001 + 4 * randomInt(5000);
  if (given.has(port)) return freePort();
  given.add(port);
  return holdPort(port).then((release) => release().then(() => port), freePort);
}
