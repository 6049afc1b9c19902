/** Takes a stream of server-sent events in pieces, and gives the data of each event once it is whole. */
export class EventParser {
  readonly #decoder = new TextDecoder();
  #line = "";
  readonly #data: string[] = [];

  *feed(bytes: Uint8Array): Generator<string> {
    const pieces = this.#decoder.decode(bytes, { stream: true }).split("\n");
    const rest = pieces.pop() ?? "";
    for (const piece of pieces) {
      const whole = this.#line + piece;
      const line = whole.endsWith("\r") ? whole.slice(0, -1) : whole;
      this.#line = "";
      if (line.startsWith("data:")) {
        this.#data.push(line.slice("data:".length)); // it is JSON, so a leading space can stay
      } else if (line === "" && this.#data.length > 0) {
        yield this.#data.splice(0).join("\n");
      }
    }
    this.#line += rest;
  }
}
