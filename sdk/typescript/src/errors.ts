import type { Schemas } from "./operations.js";

export type ErrorCode = Schemas["Error"]["code"];

/** The base of this package's errors. An aborted call throws its signal's reason instead. */
export class CadreError extends Error {
  constructor(message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = new.target.name;
  }
}

/** The server refused a request, and changed nothing. Branch on `code`. */
export class APIError extends CadreError {
  readonly status: number;
  readonly code: ErrorCode;
  /** The path of the field at fault, such as `multiagent.agents[1]`. */
  readonly param: string | undefined;
  readonly requestId: string;

  constructor(status: number, refusal: Schemas["Error"]) {
    super(refusal.message);
    this.status = status;
    this.code = refusal.code;
    this.param = refusal.param;
    this.requestId = refusal.request_id;
  }
}

export class InvalidRequestError extends APIError {}
export class AuthenticationError extends APIError {}
export class BillingError extends APIError {}
export class PermissionError extends APIError {}
export class NotFoundError extends APIError {}
export class ConflictError extends APIError {}
export class RateLimitError extends APIError {}
export class ServerError extends APIError {}

/** No answer came from Cadre, so a write may or may not have taken effect. */
export class ConnectionError extends CadreError {
  /** Set for a POST. Sent again under this key, it still takes effect once. */
  idempotencyKey: string | undefined;
}

const classes: Record<string, typeof APIError> = {
  invalid_request_error: InvalidRequestError,
  authentication_error: AuthenticationError,
  billing_error: BillingError,
  permission_error: PermissionError,
  not_found_error: NotFoundError,
  conflict_error: ConflictError,
  rate_limit_error: RateLimitError,
  api_error: ServerError,
};

/** Returns the error that a response with no success stands for. */
export async function errorOf(response: Response, baseUrl: string): Promise<CadreError> {
  const body = (await response.json().catch(() => null)) as Partial<Schemas["ErrorBody"]> | null;
  if (typeof body?.error?.code !== "string") {
    return new ConnectionError(`${baseUrl} answered ${response.status}, and not as Cadre does: check the base URL`);
  }
  return new (classes[body.error.type] ?? APIError)(response.status, body.error);
}
