import { list, type List } from "../list.js";
import type { FilterOf } from "../operations.js";
import type { RequestOptions } from "../transport.js";
import type { Content, UploadedFile } from "../types.js";
import { blobOf, Resource } from "./resource.js";

/** Documents, which a session attaches by their ids in `files`. */
export class Files extends Resource {
  upload(name: string, content: Content, options?: RequestOptions): Promise<UploadedFile> {
    return this.transport.json("uploadFile", { query: { name }, body: blobOf(content) }, options);
  }

  list(filter?: FilterOf<"listUploads">, options?: RequestOptions): List<UploadedFile> {
    return list(this.transport, "listUploads", { filter }, options);
  }
}
