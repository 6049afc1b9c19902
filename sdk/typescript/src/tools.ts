import { CallMemory, type Memory } from "./call-memory.js";
import { APIError, CadreError, type ErrorCode } from "./errors.js";
import type { Runs } from "./resources/runs.js";
import type { Sessions } from "./resources/sessions.js";
import { backOff, Transient } from "./retry.js";
import { Slots } from "./slots.js";
import type { CustomTool, PendingAction, Run, ToolResult } from "./types.js";

const MAX_AT_ONCE = 16;
/** How long a result may take to be posted once the runner is told to stop. */
const RESULT_GRACE_MS = 5_000;
/** Keeps an error's text within what the server takes. */
const MAX_ERROR_CHARS = 32_000;
/** Bounds the calls that a runner knows beside those that it works on. */
const MAX_REMEMBERED = 4096;
/** The result of a call whose function was stopped, if the same runner meets it again. */
const CUT_SHORT = "The tool was stopped, and may have done part of its work.";
/** A server's own fault and its full disk, which no other request waits out. */
const FAULT_STATUSES = [500, 507];

export interface ToolContext {
  /** No other call has its `tool_call_id`, which so serves as an idempotency key. */
  call: PendingAction;
  /** Ends if the call stops waiting, or the runner is stopped. */
  signal: AbortSignal;
}

/** A custom tool with the function that carries it out. It goes into an agent's `custom_tools` as it is. */
export interface LocalTool<Input = never> extends CustomTool {
  /** input fits the schema. The model reads the output, a string as it is and any other value as JSON, or what was thrown. */
  run: (input: Input, context: ToolContext) => unknown;
}

export interface RunnerOptions {
  signal?: AbortSignal | undefined;
}

/**
 * Answers calls to custom tools with local functions, up to 16 at once. It leaves the calls to any other tool for somebody else.
 *
 * One runner remembers its last 4,096 calls, and runs none of them twice. Two runners may, and so may a program that is
 * started again before its result was posted.
 */
export class ToolRunner {
  readonly #client: { runs: Runs; sessions: Sessions };
  readonly #tools = new Map<string, LocalTool>();
  readonly #calls = new CallMemory(MAX_REMEMBERED);
  readonly #slots = new Slots(MAX_AT_ONCE);

  constructor(client: { runs: Runs; sessions: Sessions }, tools: Iterable<LocalTool>) {
    this.#client = client;
    for (const tool of tools) {
      if (this.#tools.has(tool.name)) throw new CadreError(`two tools are named ${tool.name}; keep one`);
      this.#tools.set(tool.name, tool);
    }
  }

  /**
   * Answers the calls of every session of a run, those that already wait included. It returns the run once that is quiet
   * and has none left for this runner; its `stop_reason` says whether it has finished or needs something else.
   *
   * Once it has reached the server, it outlasts any outage until its signal ends. It returns only when its functions have.
   */
  run(id: string, options?: RunnerOptions): Promise<Run> {
    return this.#follow(id, (run) => run.quiet, options?.signal);
  }

  /** Is `run` for a run that people approve, answer or continue. It goes on until its signal ends or the run is cancelled. */
  async serve(id: string, options?: RunnerOptions): Promise<void> {
    await this.#follow(id, (run) => run.quiet && run.status === "cancelled", options?.signal);
  }

  /** Works from whole states of the run, not from events, so a broken stream can hide no call. */
  async #follow(id: string, isOver: (run: Run) => boolean, stop: AbortSignal | undefined): Promise<Run> {
    const own = new AbortController();
    const signal = AbortSignal.any(stop ? [stop, own.signal] : [own.signal]);
    const taken = new Map<string, AbortController>();
    const workers = new Set<Promise<unknown>>();
    const take = (call: PendingAction) => {
      const abandon = new AbortController();
      taken.set(call.tool_call_id, abandon);
      const worker = this.#answer(call, abandon.signal)
        .catch((error: unknown) => {
          if (!abandon.signal.aborted) own.abort(error);
        })
        .finally(() => workers.delete(worker));
      workers.add(worker);
    };
    try {
      for await (const run of this.#client.runs.stream(id, { signal })) {
        const waiting = run.pending_actions.filter((call) => call.kind === "custom_tool" && this.#tools.has(call.name));
        abandonAllBut(taken, waiting);
        const halted = run.status === "paused" || run.status === "cancelled";
        if (isOver(run) && (waiting.length === 0 || (halted && taken.size === 0))) return run;
        if (!halted) waiting.filter((call) => !taken.has(call.tool_call_id)).forEach(take);
      }
      throw new CadreError("the run's stream ended");
    } finally {
      abandonAllBut(taken, []);
      await Promise.all(workers);
    }
  }

  /** Runs a call's function, unless this runner already has, and posts the result. */
  #answer(call: PendingAction, signal: AbortSignal): Promise<void> {
    return this.#calls.inTurn(call.tool_call_id, async (memory) => {
      if (memory.settled || signal.aborted) return;
      if (!memory.result) {
        const result = await this.#slots.run(() => this.#invoke(call, signal));
        memory.result = result;
        if (result.is_error) leaveIfCutShort(memory, call.tool_call_id, signal);
      }
      await this.#post(call.session_id, memory.result, signal);
      delete memory.result;
      memory.settled = true;
    });
  }

  async #invoke(call: PendingAction, signal: AbortSignal): Promise<ToolResult> {
    signal.throwIfAborted();
    let output: unknown;
    try {
      output = await this.#tools.get(call.name)?.run(call.args as never, { call, signal });
    } catch (error) {
      return failure(call.tool_call_id, messageOf(error));
    }
    try {
      // A copy, so that every attempt posts the same result.
      return JSON.parse(JSON.stringify({ tool_call_id: call.tool_call_id, output })) as ToolResult;
    } catch (error) {
      return failure(call.tool_call_id, `The tool ran, but its output is not JSON: ${messageOf(error)}`);
    }
  }

  /** Returns once the call needs nothing more of this runner. */
  async #post(sessionId: string, result: ToolResult, stop: AbortSignal): Promise<void> {
    const lasting = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const startGrace = () => (timer = setTimeout(() => lasting.abort(stop.reason), RESULT_GRACE_MS));
    if (stop.aborted) startGrace();
    else stop.addEventListener("abort", startGrace);
    const submit = (body: ToolResult) => this.#submit(sessionId, body, lasting.signal);
    try {
      await submit(result).catch((error: unknown) => {
        if (!isRefusal(error, "too_large", "validation_failed")) throw error;
        return submit(failure(result.tool_call_id, `The tool ran, but its output was refused: ${messageOf(error)}`));
      });
    } catch (error) {
      if (!isRefusal(error, "state_conflict", "session_terminal")) throw error; // or else it was answered elsewhere, or withdrawn
    } finally {
      stop.removeEventListener("abort", startGrace);
      clearTimeout(timer);
    }
  }

  /** Repeats a post until it is taken or refused. The same result again changes nothing. */
  async #submit(sessionId: string, result: ToolResult, signal: AbortSignal): Promise<void> {
    for (let failures = 0; ; failures++) {
      try {
        await this.#client.sessions.submitToolResult(sessionId, result, { signal, maxRetries: Infinity });
        return;
      } catch (error) {
        if (!(error instanceof APIError && FAULT_STATUSES.includes(error.status))) throw error;
        await backOff(new Transient(error), failures, Infinity, signal);
      }
    }
  }
}

/** The failure of a function that was cut short is no verdict: another runner may take the call. */
function leaveIfCutShort(memory: Memory, callId: string, signal: AbortSignal): void {
  if (signal.aborted) memory.result = failure(callId, CUT_SHORT);
  signal.throwIfAborted();
}

/** Ends the work on the calls that no longer wait. */
function abandonAllBut(taken: Map<string, AbortController>, waiting: PendingAction[]): void {
  const waits = new Set(waiting.map((call) => call.tool_call_id));
  for (const [callId, abandon] of taken) {
    if (waits.has(callId)) continue;
    abandon.abort();
    taken.delete(callId);
  }
}

function failure(callId: string, message: string): ToolResult {
  // A cut can part a surrogate pair, and half of one is not text.
  return { tool_call_id: callId, output: message.slice(0, MAX_ERROR_CHARS).replace(/\p{Surrogate}/gu, "\uFFFD"), is_error: true };
}

function messageOf(thrown: unknown): string {
  try {
    if (thrown instanceof Error) return thrown.message || thrown.name;
    return typeof thrown === "string" ? thrown : `The tool threw ${JSON.stringify(thrown)}`;
  } catch {
    return "The tool failed.";
  }
}

function isRefusal(error: unknown, ...codes: ErrorCode[]): boolean {
  return error instanceof APIError && codes.includes(error.code);
}
