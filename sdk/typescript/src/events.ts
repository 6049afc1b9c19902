// The OpenAPI file leaves an event's data open, so its shapes are given here.

import type { Schemas } from "./operations.js";
import type { PendingAction, StopReason, TokenUsage } from "./types.js";

export type EventType = Schemas["Event"]["type"];

interface Call {
  tool_call_id: string;
  name: string;
  args: unknown;
}

interface Thread {
  thread_id: string;
  member: string;
}

interface EventData {
  "session.idle": { stop_reason: StopReason; structured_output: unknown; code?: string; error?: string; pending_actions?: PendingAction[] };
  "session.usage": { token_usage: TokenUsage; consumed_micro_usd: number };
  "session.retrying": { attempt: number; in_ms: number; code: string; message: string };
  "session.degraded": { reason: string; detail: string; model?: string };
  "session.compacted": { tokens_before: number; tokens_after: number };
  "message.completed": { role: "user" | "assistant"; content: string; from?: string; files?: string[] };
  "message.delta": { content: string };
  "tool.started": Call;
  "tool.completed": { tool_call_id: string; name: string; output: unknown; is_error: boolean };
  "tool.confirm": Call & { kind: "tool" | "question" };
  "tool.confirm.resolved": { tool_call_id: string; decision: "allow" | "deny"; reason: string; scope: string; by: string };
  "tool.confirm.answered": { tool_call_id: string; answers: unknown; by: string };
  "tool.requested": Call;
  "tool.result": { tool_call_id: string; digest: string; by: string };
  "budget.exceeded": { code: string; param: string; message: string };
  "thread.created": Thread & { agent_id: string; tool_call_id: string };
  "thread.idle": Thread & { status: "completed" | "failed"; stop_reason: StopReason };
  "thread.terminated": Thread & { error: string };
}

/** One entry of a session's log, whose `type` narrows its `data`. A newer server may send other types. */
export type SessionEvent = {
  [Type in EventType]: Omit<Schemas["Event"], "type" | "data"> & { type: Type; data: Type extends keyof EventData ? EventData[Type] : Record<string, unknown> };
}[EventType];
