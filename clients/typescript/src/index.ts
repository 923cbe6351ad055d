/** A client of Memlane's HTTP API. Its types are generated from the OpenAPI document. */

import type { components, operations } from "./openapi.js";

export type Operation = keyof operations;
export type Body<Name extends Operation> =
  operations[Name]["requestBody"]["content"]["application/json"];
/** A reply has every field, although the document marks those with a default as optional. */
type Whole<Value> = Value extends object ? { [Key in keyof Value]-?: Whole<Value[Key]> } : Value;
export type Reply<Name extends Operation> = Whole<
  operations[Name]["responses"][200]["content"]["application/json"]
>;
export type Hit = Whole<components["schemas"]["Hit"]>;
export type Message = components["schemas"]["Message"];

export interface Options {
  /** The `http_url` of `memlane status --json`. */
  url: string;
  /** From `memlane key create`. */
  key: string;
  /** Default: `default`. */
  space?: string;
  /** In place of `space`: any string that names a user. */
  user?: string;
  /** Milliseconds until a call gives up. Default: 120000. */
  timeout?: number;
  fetch?: typeof fetch;
}

/** `status` is the HTTP status, or 0 if nothing answered. `type` is such as `Forbidden`. */
export class MemlaneError extends Error {
  override name = "MemlaneError";

  constructor(
    message: string,
    readonly status: number,
    readonly type: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

const EVERY_SPACE = "ALL";

/** Cutting a string can leave half of an emoji, which is not valid in UTF-8. */
function wellFormed(_: string, value: unknown): unknown {
  return typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\uFFFD") : value;
}

export class Memlane {
  readonly #options: Options;

  constructor(options: Options) {
    if (!options.url || !options.key) throw new TypeError("Memlane needs a url and a key.");
    // A missing id must never fall back to a space that other users share.
    if ("user" in options && typeof options.user !== "string") {
      throw new TypeError("A user's id must be a string.");
    }
    if ("user" in options && options.space !== undefined) {
      throw new TypeError("Give a user or a space, but not both.");
    }
    this.#options = options;
  }

  /** Returns a client for a user's own space. */
  forUser(id: string): Memlane {
    return new Memlane({ ...this.#options, space: undefined, user: id });
  }

  /** Returns a client for another space. */
  using(space: string): Memlane {
    const { user: _, ...rest } = this.#options;
    return new Memlane({ ...rest, space });
  }

  /** Calls any operation by its name. */
  async call<Name extends Operation>(name: Name, body: Body<Name>): Promise<Reply<Name>> {
    const { url, key, space = "default", user, timeout = 120_000 } = this.#options;
    const send = this.#options.fetch ?? fetch;
    const path = user === undefined ? `spaces/${encodeURIComponent(space)}` : "user";
    const request = {
      method: "POST",
      headers: {
        Authorization: `Bearer ${key}`,
        "Content-Type": "application/json",
        ...(user === undefined ? {} : { "X-Memlane-User": encodeURIComponent(user) }),
      },
      body: JSON.stringify(body, wellFormed),
      signal: AbortSignal.timeout(timeout),
    };
    const response = await send(`${url.replace(/\/+$/, "")}/v1/${path}/${name}`, request).catch(
      (cause: unknown) => {
        throw new MemlaneError(`Memlane did not answer at ${url}.`, 0, "Unavailable", { cause });
      },
    );
    if (response.ok) return response.json();
    const failure = await response.json().catch(() => undefined);
    const message = failure?.error?.message ?? `The server answered ${response.status}.`;
    throw new MemlaneError(message, response.status, failure?.error?.type ?? "HTTP");
  }

  /** Records OpenAI-style messages, or a string as the user's. A known one changes nothing. */
  add(messages: Body<"messages">["messages"], options?: Omit<Body<"messages">, "messages">) {
    return this.call("messages", { ...options, messages });
  }

  /** Fills a token budget with what bears on a message. Its `text` is ready for a prompt. */
  context(query: string, options?: Omit<Body<"context">, "query">) {
    return this.call("context", { ...options, query });
  }

  /** Searches turns and memories by meaning and keyword. */
  recall(query: string, options?: Omit<Body<"recall">, "query">) {
    return this.call("recall", { ...options, query });
  }

  /** Stores a memory. */
  remember(text: string, options?: Omit<Body<"remember">, "text">) {
    return this.call("remember", { ...options, text });
  }

  /** Tells everything that is known about the user. */
  profile(options: Body<"profile"> = {}) {
    return this.call("profile", options);
  }

  /** Lists a page of users. Its `next` is the next `cursor`. */
  listUsers(options?: Omit<Body<"list_spaces">, "users">) {
    return this.using(EVERY_SPACE).call("list_spaces", { ...options, users: true });
  }

  /** Erases all that is stored about a user, for good. An unknown user gives null. */
  async eraseUser(id: string): Promise<Reply<"erase"> | null> {
    try {
      return await this.forUser(id).call("erase", { everything: true });
    } catch (error) {
      if (error instanceof MemlaneError && error.type === "NotFound") return null;
      throw error;
    }
  }
}
