import { ConnectionError } from "./errors.js";
import { Transient } from "./retry.js";

/** The longest that setTimeout takes. It fires at once for more. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** One connection's worth of a request, which ends with its caller's signal, a timeout or `close`. */
export class Attempt {
  readonly signal: AbortSignal;
  readonly #own = new AbortController();
  readonly #baseUrl: string;

  constructor(baseUrl: string, signal: AbortSignal | undefined) {
    this.#baseUrl = baseUrl;
    this.signal = signal ? AbortSignal.any([signal, this.#own.signal]) : this.#own.signal;
  }

  /** Awaits the network for at most ms. Any failure of it is worth another try. */
  async within<T>(ms: number, io: Promise<T>): Promise<T> {
    const timer = setTimeout(() => this.#own.abort(new Error(`no answer in ${ms} ms`)), Math.min(ms, MAX_TIMER_MS));
    try {
      return await io;
    } catch (cause) {
      throw new Transient(new ConnectionError(`could not reach ${this.#baseUrl}: ${reasonOf(cause)}`, { cause }));
    } finally {
      clearTimeout(timer);
    }
  }

  close(): void {
    this.#own.abort();
  }
}

/** Looks past the "fetch failed" in which Node wraps every cause. */
function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return (error.cause !== undefined && reasonOf(error.cause)) || error.message;
}
