export { Cadre } from "./client.js";
export {
  APIError,
  AuthenticationError,
  BillingError,
  CadreError,
  ConflictError,
  ConnectionError,
  InvalidRequestError,
  NotFoundError,
  PermissionError,
  RateLimitError,
  ServerError,
  type ErrorCode,
} from "./errors.js";
export type { EventType, SessionEvent } from "./events.js";
export type { List, Page, PageQuery } from "./list.js";
export { formatUsd, microUsd, type Dollars } from "./money.js";
export type { Schemas } from "./operations.js";
export type { AgentCreate, AgentUpdate, BudgetInput } from "./resources/agents.js";
export type { LocalTool, RunnerOptions, ToolContext, ToolRunner } from "./tools.js";
export type { ClientOptions, RequestOptions } from "./transport.js";
export type * from "./types.js";
