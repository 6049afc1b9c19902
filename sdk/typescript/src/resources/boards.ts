import { list, type List } from "../list.js";
import type { FilterOf, Schemas } from "../operations.js";
import type { RequestOptions } from "../transport.js";
import type { Board, Card } from "../types.js";
import { Resource } from "./resource.js";

/** A board's cards. One in `todo` that has an assignee starts it. */
export class Cards extends Resource {
  create(boardId: string, card: Schemas["CardCreate"], options?: RequestOptions): Promise<Card> {
    return this.transport.json("createCard", { path: { id: boardId }, body: card }, options);
  }

  get(boardId: string, cardId: string, options?: RequestOptions): Promise<Card> {
    return this.transport.json("getCard", { path: { id: boardId, card_id: cardId } }, options);
  }

  /** Returns a card of whichever board has it. */
  find(cardId: string, options?: RequestOptions): Promise<Card> {
    return this.transport.json("findCard", { path: { card_id: cardId } }, options);
  }

  list(boardId: string, filter?: FilterOf<"listCards">, options?: RequestOptions): List<Card> {
    return list(this.transport, "listCards", { path: { id: boardId }, filter }, options);
  }

  update(boardId: string, cardId: string, update: Schemas["CardUpdate"], options?: RequestOptions): Promise<Card> {
    return this.transport.json("updateCard", { path: { id: boardId, card_id: cardId }, body: update }, options);
  }

  comment(boardId: string, cardId: string, comment: Schemas["CommentCreate"], options?: RequestOptions): Promise<Schemas["Comment"]> {
    return this.transport.json("createComment", { path: { id: boardId, card_id: cardId }, body: comment }, options);
  }

  comments(boardId: string, cardId: string, options?: RequestOptions): List<Schemas["Comment"]> {
    return list(this.transport, "listComments", { path: { id: boardId, card_id: cardId } }, options);
  }

  history(boardId: string, cardId: string, options?: RequestOptions): List<Schemas["CardChange"]> {
    return list(this.transport, "listCardChanges", { path: { id: boardId, card_id: cardId } }, options);
  }
}

/** Coordinators' boards. Wherever a method takes a board's id, its owner's name works too. */
export class Boards extends Resource {
  readonly cards = new Cards(this.transport);

  create(board: Schemas["BoardCreate"], options?: RequestOptions): Promise<Board> {
    return this.transport.json("createBoard", { body: board }, options);
  }

  get(id: string, options?: RequestOptions): Promise<Board> {
    return this.transport.json("getBoard", { path: { id } }, options);
  }
}
