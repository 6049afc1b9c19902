import type { ToolResult } from "./types.js";

/** What a runner remembers of a call. */
export interface Memory {
  /** Kept from the function's end until the call is settled. */
  result?: ToolResult;
  settled?: true;
}

/** Has every call that is worked on, and the latest of the others. A settled call stays, as an older state of its run may still list it. */
export class CallMemory {
  readonly #limit: number;
  /** `turn` ends when the latest work on the call has. */
  readonly #busy = new Map<string, { memory: Memory; turn: Promise<unknown> }>();
  /** The oldest is first. */
  readonly #idle = new Map<string, Memory>();

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** Does some work on a call, after any that is under way. */
  async inTurn(callId: string, work: (memory: Memory) => Promise<void>): Promise<void> {
    const before = this.#busy.get(callId);
    const memory = before?.memory ?? this.#idle.get(callId) ?? {};
    const done = (before?.turn ?? Promise.resolve()).then(() => work(memory));
    const own = { memory, turn: done.catch(() => undefined) };
    this.#idle.delete(callId);
    this.#busy.set(callId, own);
    try {
      await done;
    } finally {
      if (this.#busy.get(callId) === own) this.#release(callId, memory);
    }
  }

  #release(callId: string, memory: Memory): void {
    this.#busy.delete(callId);
    this.#idle.set(callId, memory);
    for (const oldest of this.#idle.keys()) {
      if (this.#idle.size <= this.#limit) return;
      this.#idle.delete(oldest);
    }
  }
}
