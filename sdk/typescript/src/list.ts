import type { FilterOf, Input, ItemOf, JSONOperation, PathOf } from "./operations.js";
import type { RequestOptions, Transport } from "./transport.js";

const MAX_PAGE_SIZE = 100;

export interface Page<T> {
  data: T[];
  has_more: boolean;
  next_cursor: string | null;
}

export interface PageQuery {
  /** From 1 to 100. Default: 20. */
  limit?: number;
  /** The `next_cursor` of the page before. */
  after?: string | null;
}

/** A listing that has not been fetched yet. `for await` yields every item, fetching pages as it needs them. */
export class List<T> implements AsyncIterable<T> {
  constructor(readonly page: (query?: PageQuery) => Promise<Page<T>>) {}

  async *[Symbol.asyncIterator](): AsyncGenerator<T, void> {
    let after: string | null = null;
    do {
      const page: Page<T> = await this.page({ limit: MAX_PAGE_SIZE, after });
      yield* page.data;
      after = page.has_more ? page.next_cursor : null;
    } while (after !== null);
  }

  async all(): Promise<T[]> {
    const items: T[] = [];
    for await (const item of this) items.push(item);
    return items;
  }
}

export function list<Op extends JSONOperation>(
  transport: Transport,
  operation: Op,
  { path, filter }: { path?: PathOf<Op>; filter?: FilterOf<Op> | undefined },
  options?: RequestOptions,
): List<ItemOf<Op>> {
  return new List(async (query) => {
    const input = { path, query: { ...filter, ...query } } as unknown as Input<Op>;
    return (await transport.json(operation, input, options)) as Page<ItemOf<Op>>;
  });
}
