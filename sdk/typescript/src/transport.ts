import { Attempt } from "./attempt.js";
import { CadreError, ConnectionError, errorOf } from "./errors.js";
import { routes } from "./generated/routes.js";
import type { Input, JSONOperation, Operation, ResultOf } from "./operations.js";
import { backOff, Transient } from "./retry.js";
import { EventParser } from "./sse.js";
import { checkBaseUrl, target } from "./url.js";

export interface ClientOptions {
  /** Default: CADRE_API_BASE_URL, or else http://127.0.0.1:7420. */
  baseUrl?: string | undefined;
  /** Default: CADRE_API_KEY. */
  apiKey?: string | undefined;
  /** How often a request is repeated after a connection fault, a 429 or a gateway's error. Default: 4. */
  maxRetries?: number;
  /** How long one attempt may wait for the server. A stream that is silent for so long reconnects. Default: 60,000. */
  timeoutMs?: number;
  fetch?: typeof fetch;
}

export interface RequestOptions {
  signal?: AbortSignal | undefined;
  /** Names a POST, so that it takes effect once even if another call or process sends it within 24 hours. Default: a fresh key. */
  idempotencyKey?: string;
  maxRetries?: number;
  timeoutMs?: number;
}

/** One call, in a form that can be sent any number of times. */
interface Prepared {
  url: string;
  method: string;
  headers: Headers;
  body: string | Blob | null;
}

type Parts = Partial<Record<"path" | "query", Record<string, unknown>> & { body: unknown }>;

const TRANSIENT_STATUSES = [429, 502, 503, 504];

/** Sends the API's operations, with retries. */
export class Transport {
  readonly #baseUrl: string;
  readonly #apiKey: string;
  readonly #maxRetries: number;
  readonly #timeoutMs: number;
  readonly #fetch: typeof fetch;

  constructor(options: ClientOptions) {
    this.#baseUrl = checkBaseUrl(options.baseUrl ?? variable("CADRE_API_BASE_URL") ?? "http://127.0.0.1:7420");
    this.#apiKey = (options.apiKey ?? variable("CADRE_API_KEY") ?? "").trim();
    if (!/^[\x20-\x7e]+$/.test(this.#apiKey)) {
      throw new CadreError("the API key is missing, or is not one line of ASCII: pass apiKey, or set CADRE_API_KEY");
    }
    this.#maxRetries = options.maxRetries ?? 4;
    this.#timeoutMs = options.timeoutMs ?? 60_000;
    this.#fetch = options.fetch ?? fetch;
  }

  json<Op extends JSONOperation>(operation: Op, input: Input<Op>, options: RequestOptions = {}): Promise<ResultOf<Op>> {
    return this.#call(operation, input, options, async (response, attempt) =>
      this.#parse(await attempt.within(options.timeoutMs ?? this.#timeoutMs, response.text())) as ResultOf<Op>);
  }

  /** Returns a response whose body is yet to be read. A connection that breaks after that is the reader's error. */
  download<Op extends Operation>(operation: Op, input: Input<Op>, options: RequestOptions = {}): Promise<Response> {
    return this.#call(operation, input, options, (response) => Promise.resolve(response));
  }

  /**
   * Yields a stream's frames, and connects again with a fresh input whenever it breaks. Once it has
   * reached the server it does so for ever, unless options has a maxRetries.
   */
  async *frames<Op extends Operation>(operation: Op, input: () => Input<Op>, options: RequestOptions = {}): AsyncGenerator<unknown, never> {
    const timeoutMs = options.timeoutMs ?? this.#timeoutMs;
    let maxRetries = options.maxRetries ?? this.#maxRetries;
    for (let failures = 0; ; failures++) {
      const attempt = new Attempt(this.#baseUrl, options.signal);
      try {
        const reader = this.#streamOf(await this.#open(this.#prepare(operation, input() as Parts, options), attempt, timeoutMs)).getReader();
        maxRetries = options.maxRetries ?? Infinity;
        const parser = new EventParser();
        for (;;) {
          const { done, value } = await attempt.within(timeoutMs, reader.read());
          if (done) throw new Transient(new ConnectionError(`${this.#baseUrl} closed the stream`));
          failures = 0;
          for (const data of parser.feed(value)) {
            options.signal?.throwIfAborted();
            yield this.#parse(data);
          }
        }
      } catch (error) {
        attempt.close();
        await backOff(error, failures, maxRetries, options.signal);
      } finally {
        attempt.close();
      }
    }
  }

  async #call<T>(operation: Operation, input: object, options: RequestOptions, read: (response: Response, attempt: Attempt) => Promise<T>): Promise<T> {
    const request = this.#prepare(operation, input, options);
    // An upload takes as long as its size and the server's reading of it do.
    const timeoutMs = options.timeoutMs ?? (request.body instanceof Blob ? Infinity : this.#timeoutMs);
    try {
      for (let failures = 0; ; failures++) {
        const attempt = new Attempt(this.#baseUrl, options.signal);
        try {
          return await read(await this.#open(request, attempt, timeoutMs), attempt);
        } catch (error) {
          attempt.close();
          await backOff(error, failures, options.maxRetries ?? this.#maxRetries, options.signal);
        }
      }
    } catch (error) {
      if (error instanceof ConnectionError) error.idempotencyKey = request.headers.get("Idempotency-Key") ?? undefined;
      throw error;
    }
  }

  #prepare(operation: Operation, { path, query, body }: Parts, options: RequestOptions): Prepared {
    const [method, template] = routes[operation];
    const headers = new Headers({ Authorization: `Bearer ${this.#apiKey}` });
    if (method === "POST") headers.set("Idempotency-Key", checkKey(options.idempotencyKey ?? crypto.randomUUID()));
    if (body !== undefined) headers.set("Content-Type", body instanceof Blob ? "application/octet-stream" : "application/json");
    const encoded = body === undefined ? null : body instanceof Blob ? body : JSON.stringify(body, refuseNonFinite);
    return { url: this.#baseUrl + target(template, path, query), method, headers, body: encoded };
  }

  /** Sends a request once, and returns its response if that is a success. */
  async #open({ url, ...init }: Prepared, attempt: Attempt, timeoutMs: number): Promise<Response> {
    const send = this.#fetch; // a browser's refuses to be called as a method
    const response = await attempt.within(timeoutMs, send(url, { ...init, signal: attempt.signal, redirect: "manual" }));
    if (response.ok) return response;
    const error = await attempt.within(timeoutMs, errorOf(response, this.#baseUrl));
    if (!TRANSIENT_STATUSES.includes(response.status)) throw error;
    throw new Transient(error, 1000 * (Number(response.headers.get("Retry-After")) || 0));
  }

  #streamOf(response: Response): ReadableStream<Uint8Array> {
    if (!response.body || !response.headers.get("Content-Type")?.startsWith("text/event-stream")) throw this.#stranger();
    return response.body as ReadableStream<Uint8Array>;
  }

  #parse(text: string): unknown {
    try {
      return JSON.parse(text);
    } catch {
      throw this.#stranger();
    }
  }

  #stranger(): ConnectionError {
    return new ConnectionError(`the answer from ${this.#baseUrl} is not Cadre's: check the base URL`);
  }
}

function variable(name: string): string | undefined {
  const value = typeof process === "undefined" ? undefined : process.env[name];
  return value === "" ? undefined : value;
}

/** The server takes an empty key for none, and a retry would then take effect again. */
function checkKey(key: string): string {
  if (!/^[\x21-\x7e][\x20-\x7e]{0,254}$/.test(key)) throw new CadreError("idempotencyKey must be 1 to 255 characters of printable ASCII");
  return key;
}

/** JSON would write NaN as null, which the server takes for no cap at all. */
function refuseNonFinite(key: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) throw new CadreError(`${key} is ${value}, which JSON cannot carry`);
  return value;
}
