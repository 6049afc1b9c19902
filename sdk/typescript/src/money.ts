import { CadreError } from "./errors.js";

/** An amount of US dollars, such as 5, 0.25 or "0.25". */
export type Dollars = number | string;

const DECIMALS = 6;
const MAX_MICRO_USD = 1e15;
/** A double holds this many digits exactly. Any beyond them are the noise of arithmetic, as in 0.1 + 0.2. */
const EXACT_DIGITS = 15;

/** Converts dollars to the API's integer micro-USD, by their digits. It refuses an amount that it would have to round. */
export function microUsd(dollars: Dollars): number {
  const text = typeof dollars === "number" ? String(Number(dollars.toPrecision(EXACT_DIGITS))) : dollars;
  const [, whole, fraction = ""] = /^(\d+)(?:\.(\d{1,6})0*)?$/.exec(text) ?? [];
  const micro = whole === undefined ? NaN : Number(whole + fraction.padEnd(DECIMALS, "0"));
  if (!(micro <= MAX_MICRO_USD)) {
    throw new CadreError(`${String(dollars)} is not an amount of dollars: give 0 to 1000000000, with at most ${DECIMALS} decimals`);
  }
  return micro;
}

/** Writes micro-USD in dollars, with every digit that counts: "$5.00", "$0.000685". */
export function formatUsd(micro: number): string {
  const digits = BigInt(Math.abs(micro)).toString().padStart(DECIMALS + 1, "0");
  return `${micro < 0 ? "-" : ""}$${digits.slice(0, -DECIMALS)}.${digits.slice(-DECIMALS).replace(/0{1,4}$/, "")}`;
}
