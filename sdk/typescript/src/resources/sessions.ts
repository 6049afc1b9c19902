import type { SessionEvent } from "../events.js";
import { list, type List } from "../list.js";
import type { FilterOf, QueryOf, Schemas } from "../operations.js";
import type { RequestOptions } from "../transport.js";
import type { Content, Session, SessionCreate, ToolResult } from "../types.js";
import { blobOf, Resource } from "./resource.js";

/** The files of a session's machine. */
export class Workspace extends Resource {
  list(sessionId: string, filter?: FilterOf<"listWorkspaceFiles">, options?: RequestOptions): List<Schemas["WorkspaceFile"]> {
    return list(this.transport, "listWorkspaceFiles", { path: { id: sessionId }, filter }, options);
  }

  download(sessionId: string, path: string, options?: RequestOptions): Promise<Response> {
    return this.transport.download("getWorkspaceFile", { path: { id: sessionId, path } }, options);
  }

  upload(sessionId: string, path: string, content: Content, options?: RequestOptions): Promise<Schemas["WorkspaceFile"]> {
    return this.transport.json("putWorkspaceFile", { path: { id: sessionId, path }, body: blobOf(content) }, options);
  }
}

/** Conversations with agents. A held call is answered on the session that made it, or on its root. */
export class Sessions extends Resource {
  readonly workspace = new Workspace(this.transport);

  /** Starts a session, and with it a run. It does not wait for the work. */
  create(session: SessionCreate, options?: RequestOptions): Promise<Session> {
    return this.transport.json("createSession", { body: session }, options);
  }

  /** Returns a session, with its last message as `result`. */
  get(id: string, options?: RequestOptions): Promise<Session> {
    return this.transport.json("getSession", { path: { id } }, options);
  }

  list(filter?: FilterOf<"listSessions">, options?: RequestOptions): List<Session> {
    return list(this.transport, "listSessions", { filter }, options);
  }

  threads(id: string, options?: RequestOptions): List<Session> {
    return list(this.transport, "listThreads", { path: { id } }, options);
  }

  /** Adds a message. A session at work needs `queue` or `interrupt`. */
  send(id: string, message: Schemas["MessageCreate"], options?: RequestOptions): Promise<Session> {
    return this.transport.json("sendMessage", { path: { id }, body: message }, options);
  }

  interrupt(id: string, interrupt: Schemas["Interrupt"] = {}, options?: RequestOptions): Promise<Session> {
    return this.transport.json("interruptSession", { path: { id }, body: interrupt }, options);
  }

  /** Ends a session and its threads for good. */
  cancel(id: string, options?: RequestOptions): Promise<Session> {
    return this.transport.json("cancelSession", { path: { id } }, options);
  }

  /** Changes a session's caps, and resumes what they had paused. */
  setBudget(id: string, budget: Schemas["BudgetUpdate"], options?: RequestOptions): Promise<Session> {
    return this.transport.json("setSessionBudget", { path: { id }, body: budget }, options);
  }

  async handOff(id: string, handoff: Schemas["HandoffCreate"], options?: RequestOptions): Promise<Schemas["Handoff"][]> {
    return (await this.transport.json("createHandoffs", { path: { id }, body: handoff }, options)).data ?? [];
  }

  /** Allows or denies a call that waits for approval. */
  confirm(id: string, confirmation: Schemas["ToolConfirmation"], options?: RequestOptions): Promise<Session> {
    return this.transport.json("confirmToolCall", { path: { id }, body: confirmation }, options);
  }

  answer(id: string, answers: Schemas["Answers"], options?: RequestOptions): Promise<Session> {
    return this.transport.json("answerQuestion", { path: { id }, body: answers }, options);
  }

  /** Gives a custom tool's call its result. The same result again changes nothing. */
  submitToolResult(id: string, result: ToolResult, options?: RequestOptions): Promise<Session> {
    return this.transport.json("submitToolResult", { path: { id }, body: result }, options);
  }

  /** Lists a session's stored events, oldest first. */
  events(id: string, filter?: FilterOf<"listEvents">, options?: RequestOptions): List<SessionEvent> {
    return list(this.transport, "listEvents", { path: { id }, filter }, options) as List<SessionEvent>;
  }

  /**
   * Yields a session's stored events and then its new ones, until the loop or its signal ends. A broken
   * connection is resumed, with no stored event lost or repeated; a `message.delta` sent meanwhile is missed.
   */
  async *stream(id: string, query: QueryOf<"streamEvents"> = {}, options?: RequestOptions): AsyncGenerator<SessionEvent, void> {
    const cursor = { ...query };
    for await (const frame of this.transport.frames("streamEvents", () => ({ path: { id }, query: cursor }), options)) {
      const event = frame as SessionEvent;
      const seq = cursor.tree ? event.tree_seq : event.seq;
      if (seq !== undefined) cursor.after_seq = seq;
      yield event;
    }
  }
}
