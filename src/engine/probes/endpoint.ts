import type { IncomingMessage } from "node:http";
import { connect } from "node:net";

const ANSWER_MS = 5000;
const HANG_UP_MS = 1000;
const LOOPBACK_NAME = /^(?:[\w-]+\.)*localhost$/;
const LOOPBACK_ADDRESS = /^(?:127(?:\.\d+){3}|\[::1\])$/;
const BOTH_ADDRESSES = ["127.0.0.1", "::1"];

/** Where a server answers on this machine: a port, and perhaps a URL there. */
export interface Endpoint {
  readonly port: number;
  /** Names are never looked up, so nothing can lead a probe off this machine. */
  readonly addresses: readonly string[];
  readonly url?: URL;
}

export const portEndpoint = (port: number): Endpoint => ({ port, addresses: BOTH_ADDRESSES });

/** `undefined` for anything but a port, or an http(s) URL on loopback. */
export function parseEndpoint(text: string): Endpoint | undefined {
  const [, digits] = /^(?:(?:localhost|127\.0\.0\.1)?:)?(\d+)$/i.exec(text.trim()) ?? [];
  if (digits) return Number(digits) >= 1 && Number(digits) <= 65_535 ? portEndpoint(Number(digits)) : undefined;
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol) || url.port === "0") return undefined;
  const port = Number(url.port || (url.protocol === "https:" ? 443 : 80));
  if (LOOPBACK_NAME.test(url.hostname)) return { ...portEndpoint(port), url };
  return LOOPBACK_ADDRESS.test(url.hostname)
    ? { port, url, addresses: [url.hostname.replace(/[[\]]/g, "")] }
    : undefined;
}

function accepts(host: string, port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ host, port, timeout: ANSWER_MS }).unref();
    // With nobody listening, a port in the range for outgoing connections can connect to itself.
    socket.on("connect", () => resolve(socket.localPort !== port)).on("close", () => resolve(false));
    for (const event of ["connect", "timeout", "error"]) socket.on(event, () => socket.destroy());
  });
}

/** The kernel accepts for a port that nobody serves. Only a program hangs up when its client does. */
function hangsUp(host: string, port: number): Promise<boolean | undefined> {
  return new Promise((resolve) => {
    const socket = connect({ host, port, timeout: HANG_UP_MS }).unref().end().resume();
    socket.on("end", () => resolve(true)).on("timeout", () => resolve(false));
    socket.on("error", () => resolve(undefined)).on("timeout", () => socket.destroy());
  });
}

/** Whether the port is open, and yet no program takes its connections. */
export async function isUnserved({ port, addresses }: Endpoint): Promise<boolean> {
  return (await Promise.all(addresses.map((address) => hangsUp(address, port)))).includes(false);
}

/** Redirects are not followed. A dev server's certificate is seldom signed, and nothing is sent that needs one. */
function responseAt(hostname: string, url: URL): Promise<IncomingMessage | undefined> {
  // An `import` of node:http would also load Node's whole `fetch`, in every session.
  const { request } = process.getBuiltinModule(url.protocol === "https:" ? "node:https" : "node:http");
  const options = {
    hostname,
    headers: { host: url.host },
    agent: false,
    timeout: ANSWER_MS,
    rejectUnauthorized: false,
  };
  return new Promise((resolve) => {
    const sent = request(url, options, resolve);
    sent.on("socket", (socket) => socket.unref()).on("close", () => resolve(undefined));
    for (const event of ["timeout", "error"]) sent.on(event, () => sent.destroy());
    sent.end();
  });
}

/** Rejects if there is no whole answer. A body of more than `mostBytes` is left unread. */
export async function httpGet(
  address: string,
  url: URL,
  mostBytes: number,
): Promise<{ status?: number | undefined; type: string; body?: string }> {
  const response = await responseAt(address, url);
  if (!response) throw new Error(`${url} did not answer`);
  const head = { status: response.statusCode, type: response.headers["content-type"] ?? "" };
  let body = "";
  for await (const text of response.setEncoding("utf8")) {
    body += text;
    if (body.length > mostBytes) return head;
  }
  return { ...head, body };
}

/** The address on which the port accepts a connection, if any. */
export async function acceptingAddress({ port, addresses }: Endpoint): Promise<string | undefined> {
  for (const address of addresses) if (await accepts(address, port)) return address;
  return undefined;
}

export const portAccepts = async (endpoint: Endpoint): Promise<boolean> =>
  (await acceptingAddress(endpoint)) !== undefined;

/** The status with which the URL answers, if it does. */
export async function httpStatus({ url, addresses }: Endpoint): Promise<number | undefined> {
  for (const address of addresses) {
    const response = url && (await responseAt(address, url));
    if (response) return response.destroy().statusCode;
  }
  return undefined;
}
