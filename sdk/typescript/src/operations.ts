// What each operation of the OpenAPI file takes and gives, by its operationId.

import type { components, operations } from "./generated/openapi.js";

/** Every type of the API, by its name in the OpenAPI file. */
export type Schemas = components["schemas"];

export type Operation = keyof operations;

export type PathOf<Op extends Operation> = operations[Op]["parameters"]["path"];

export type QueryOf<Op extends Operation> = NonNullable<operations[Op]["parameters"]["query"]>;

/** A list's query, less what paging sets. */
export type FilterOf<Op extends Operation> = Omit<QueryOf<Op>, "limit" | "after">;

export type BodyOf<Op extends Operation> = NonNullable<operations[Op]["requestBody"]>["content"] extends infer Content
  ? Content extends { "application/json": infer Body }
    ? Body
    : Content extends { "application/octet-stream": unknown }
      ? Blob
      : never
  : never;

type Success<Op extends Operation> = operations[Op]["responses"][keyof operations[Op]["responses"] & (200 | 201)];

export type ResultOf<Op extends Operation> = Success<Op> extends { content: { "application/json": infer Result } } ? Result : never;

export type ItemOf<Op extends Operation> = ResultOf<Op> extends { data: (infer Item)[] | null } ? Item : never;

/** The operations that answer with JSON. */
export type JSONOperation = { [Op in Operation]: [ResultOf<Op>] extends [never] ? never : Op }[Operation];

export type Input<Op extends Operation> = { query?: QueryOf<Op>; body?: BodyOf<Op> } & (PathOf<Op> extends undefined ? { path?: never } : { path: PathOf<Op> });
