/** An entry in a server's request log. */
export interface Request {
  readonly kind: "request";
  readonly path: string;
  readonly status: number;
}

const REQUEST = /\b(?:GET|HEAD|POST|PUT|PATCH|DELETE) +(\/[^\s?"]*)[^\s"]*(?: HTTP\/[\d.]+)?"? +([1-5]\d\d)\b/;
const MOST_FAILING = 64;

export function requestIn(text: string): Request | undefined {
  const [, path, status] = REQUEST.exec(text) ?? [];
  return path === undefined ? undefined : { kind: "request", path, status: Number(status) };
}

/** A server that compiles a page only when asked gives no verdict on a change. Its requests then do. */
export class Pages {
  /** Code has changed, and no request has been served since. */
  isUntried = false;
  /** The code is known to be broken, and has not changed since. */
  #isBroken = false;
  readonly #failing = new Set<string>();

  /** The pages that failed for a change, and have not been answered since. */
  get failing(): string[] {
    return [...this.#failing];
  }

  changed(): void {
    this.isUntried = true;
    this.#isBroken = false;
  }

  broke(): void {
    this.isUntried = false;
    this.#isBroken = true;
  }

  /** The whole server has been built or started anew. */
  forget(): void {
    this.isUntried = this.#isBroken = false;
    this.#failing.clear();
  }

  /** What a request shows, if anything: that the change broke a page, or that every page which failed is served again. */
  judge({ path, status }: Request): "failed" | "passed" | undefined {
    if (status >= 500) {
      const isNews = !this.#isBroken && (this.isUntried || this.#failing.has(path));
      if (isNews) this.broke();
      if (this.#isBroken && this.#failing.size < MOST_FAILING) this.#failing.add(path);
      return isNews ? "failed" : undefined;
    }
    const isServed = status < 300 || status === 304;
    if (isServed) this.isUntried = false;
    // A page that is gone, has moved or refuses the request no longer fails, but shows nothing.
    const hadFailed = this.#failing.delete(path);
    if (!hadFailed || !isServed || this.#failing.size > 0) return undefined;
    this.#isBroken = false;
    return "passed";
  }
}
