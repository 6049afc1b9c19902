import { CadreError } from "./errors.js";

/** Returns a server's address with no slash at its end, or says what is wrong with it. */
export function checkBaseUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol) || url.search || url.hash || url.username || url.password) {
    throw new CadreError("baseUrl is not a server's address: write it like http://127.0.0.1:7420");
  }
  const baseUrl = url.origin + url.pathname.replace(/\/+$/, "");
  if (/\/v1\/*$/.test(url.pathname)) {
    throw new CadreError(`baseUrl ends in /v1, which the client adds: use ${baseUrl.slice(0, -"/v1".length)}`);
  }
  return baseUrl;
}

/** Fills in a route such as /v1/agents/{id}, and adds the query. */
export function target(template: string, path: Record<string, unknown> = {}, query: Record<string, unknown> = {}): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value != null) search.set(name, textOf(name, value));
  }
  return template.replace(/\{(\w+)\}/g, (_, name: string) => encode(name, textOf(name, path[name]))) + (search.size ? `?${search.toString()}` : "");
}

function textOf(name: string, value: unknown): string {
  if (typeof value === "string" || typeof value === "number" || typeof value === "boolean") return String(value);
  throw new CadreError(`${name} is ${value == null ? "missing" : "not text or a number"}`);
}

const isName = (segment: string) => !["", ".", ".."].includes(segment);

/** Escapes a value so that it cannot lead to another route. Only a clean file path keeps its slashes. */
function encode(name: string, value: string): string {
  if (!isName(value)) throw new CadreError(`${name} is "${value}", which names nothing`);
  const segments = value.split("/");
  return (name === "path" && segments.every(isName) ? segments : [value]).map(encodeURIComponent).join("/");
}
