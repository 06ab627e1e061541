// A scripted model: an OpenAI-compatible server on loopback.
//
// A prompt that is a JSON array is a script. Each step is one response: a tool call such as
// ["bash", {"command": "ls"}], or a list of calls. After the last step the model says "ok".
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

export type Call = [name: string, args: object];
export type Step = Call | Call[];
export type Message = { role: string; content: string | { text?: string }[] | null };
export type Request = {
  at: number;
  body: { messages: Message[]; tools?: { function: { name: string } }[] };
  /** The messages since the model last spoke. */
  news: Message[];
};
/** A `status` is an HTTP error. `hang` never answers. */
export type Response = { text?: string; calls?: Call[]; status?: number; hang?: boolean; promptTokens?: number };

export const textOf = ({ content }: Pick<Message, "content">) =>
  typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("");

function scriptIn(message: Message): Step[] | undefined {
  if (message.role !== "user" || !textOf(message).startsWith("[[")) return undefined;
  try {
    return JSON.parse(textOf(message));
  } catch {
    return undefined;
  }
}

function followScript({ body: { messages } }: Request): Response {
  const at = messages.findLastIndex(scriptIn);
  const played = messages.slice(at).filter(({ role }) => role === "assistant").length;
  const step = at < 0 ? undefined : scriptIn(messages[at])?.[played];
  if (!step) return { text: "ok" };
  return { calls: (typeof step[0] === "string" ? [step] : step) as Call[] };
}

export async function startModel() {
  let callCount = 0;
  const server = createServer(async (incoming, outgoing) => {
    const bytes = await incoming.toArray().catch(() => undefined);
    if (!bytes) return;
    const body = JSON.parse(Buffer.concat(bytes).toString());
    const news = body.messages.slice(body.messages.findLastIndex(({ role }: Message) => role === "assistant") + 1);
    const request = { at: Date.now(), body, news };
    if (model.keepsRequests) model.requests.push(request);
    const { text, calls = [], status, hang, promptTokens } = (await model.respond(request)) ?? followScript(request);
    if (hang) return;
    if (status)
      return void outgoing.writeHead(status).end(JSON.stringify({ error: { message: `scripted ${status}` } }));
    const toolCalls = calls.map(([name, args], index) => ({
      index,
      id: `call_${++callCount}`,
      type: "function",
      function: { name, arguments: JSON.stringify(args) },
    }));
    const usage = promptTokens && { prompt_tokens: promptTokens, completion_tokens: 1 };
    const send = (delta: object, finish_reason: string | null) =>
      outgoing.write(
        `data: ${JSON.stringify({ id: "scripted", usage, choices: [{ index: 0, delta, finish_reason }] })}\n\n`,
      );
    outgoing.writeHead(200, { "content-type": "text/event-stream" });
    send({ role: "assistant", content: text, ...(calls.length > 0 && { tool_calls: toolCalls }) }, null);
    send({}, calls.length > 0 ? "tool_calls" : "stop");
    outgoing.end("data: [DONE]\n\n");
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));

  const model = {
    requests: [] as Request[],
    keepsRequests: true,
    /** Replace this to delay, fail or rewrite a response. `undefined` follows the script. */
    respond: (_request: Request): Response | undefined | Promise<Response | undefined> => undefined,
    provider: {
      baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
      api: "openai-completions",
      apiKey: "unused",
      models: [{ id: "scripted", contextWindow: 100_000_000 }],
    },
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
  return model;
}
