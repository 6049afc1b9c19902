const FIRST_DELAY_MS = 100;
const LONGEST_DELAY_MS = 5_000;
/** To wait any longer for a Retry-After is the caller's choice. */
const LONGEST_ASKED_MS = 60_000;

/** Marks a failure that the same request may outlive. It never leaves this package. */
export class Transient extends Error {
  constructor(
    readonly failure: Error,
    readonly retryAfterMs = 0,
  ) {
    super(failure.message);
  }
}

/** Waits until a request that has failed so many times before may be repeated, or throws the error to report. */
export async function backOff(error: unknown, failures: number, maxRetries: number, signal: AbortSignal | undefined): Promise<void> {
  signal?.throwIfAborted();
  if (!(error instanceof Transient)) throw error;
  if (failures >= maxRetries || error.retryAfterMs > LONGEST_ASKED_MS) throw error.failure;
  const delay = Math.min(FIRST_DELAY_MS * 2 ** failures, LONGEST_DELAY_MS);
  await sleep(Math.max((delay * (1 + Math.random())) / 2, error.retryAfterMs), signal);
}

async function sleep(ms: number, signal: AbortSignal | undefined): Promise<void> {
  // A signal of its own, since Node warns of one that has many listeners.
  const own = AbortSignal.any(signal ? [signal] : []);
  await new Promise<void>((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      own.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    own.addEventListener("abort", wake);
  });
  own.throwIfAborted();
}
