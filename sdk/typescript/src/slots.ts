/** Lets a fixed number of tasks run at once, and the rest in the order that they came. */
export class Slots {
  #free: number;
  readonly #line: (() => void)[] = [];

  constructor(count: number) {
    this.#free = count;
  }

  async run<T>(task: () => Promise<T>): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((admit) => this.#line.push(admit));
    try {
      return await task();
    } finally {
      const admitNext = this.#line.shift();
      if (admitNext) admitNext();
      else this.#free++;
    }
  }
}
