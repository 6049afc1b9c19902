import { list, type List } from "../list.js";
import type { QueryOf, Schemas } from "../operations.js";
import type { RequestOptions } from "../transport.js";
import type { Batch } from "../types.js";
import { Resource } from "./resource.js";

/** One task for each of many items. A batch is a draft until it is started, and is then followed through its run. */
export class Batches extends Resource {
  create(batch: Schemas["BatchCreate"], options?: RequestOptions): Promise<Batch> {
    return this.transport.json("createBatch", { body: batch }, options);
  }

  get(id: string, options?: RequestOptions): Promise<Batch> {
    return this.transport.json("getBatch", { path: { id } }, options);
  }

  list(options?: RequestOptions): List<Batch> {
    return list(this.transport, "listBatches", {}, options);
  }

  addItems(id: string, items: Schemas["BatchItems"], options?: RequestOptions): Promise<Batch> {
    return this.transport.json("addBatchItems", { path: { id }, body: items }, options);
  }

  estimate(id: string, options?: RequestOptions): Promise<Schemas["BatchEstimate"]> {
    return this.transport.json("estimateBatch", { path: { id } }, options);
  }

  start(id: string, start: Schemas["BatchStart"], options?: RequestOptions): Promise<Batch> {
    return this.transport.json("startBatch", { path: { id }, body: start }, options);
  }

  rows(id: string, options?: RequestOptions): List<Schemas["BatchRow"]> {
    return list(this.transport, "listBatchRows", { path: { id } }, options);
  }

  export(id: string, query: QueryOf<"exportBatch"> = {}, options?: RequestOptions): Promise<Response> {
    return this.transport.download("exportBatch", { path: { id }, query }, options);
  }

  delete(id: string, options?: RequestOptions): Promise<Batch> {
    return this.transport.json("deleteBatch", { path: { id } }, options);
  }
}
