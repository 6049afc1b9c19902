import type { Transport } from "../transport.js";
import type { Content } from "../types.js";

/** A group of the API's operations. */
export abstract class Resource {
  constructor(protected readonly transport: Transport) {}
}

export function blobOf(content: Content): Blob {
  return content instanceof Blob ? content : new Blob([content]);
}
