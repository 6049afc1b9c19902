// Short names for the types that most programs need. `Schemas` has them all.

import type { Schemas } from "./operations.js";

export type Agent = Schemas["Agent"];
export type Batch = Schemas["Batch"];
export type Board = Schemas["Board"];
export type Card = Schemas["Card"];
export type CustomTool = Schemas["CustomTool"];
export type PendingAction = Schemas["PendingAction"];
export type Run = Schemas["Run"];
export type Session = Schemas["Session"];
export type SessionCreate = Schemas["SessionCreate"];
export type StopReason = NonNullable<Session["stop_reason"]>;
export type TokenUsage = Schemas["TokenUsage"];
export type ToolResult = Schemas["ToolResult"];
export type UploadedFile = Schemas["File"];

/** The bytes of a file. Text is sent as UTF-8. */
export type Content = Blob | Uint8Array | string;
