// The small pieces that every page is made of.

import { can, Failure } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ago, plain, usd } from "../lib/format.js";
import { go, href, place, query, withQuery } from "../lib/router.js";
import { capital, inWords, pageFor, SETTINGS } from "../lib/words.js";

/** @type {Record<string, string>} */
const ICONS = {
  runs: "M2.5 4h11M6 8h5M6 12h7.5",
  board: "M3 3v10M8 3v6M13 3v8",
  inbox: "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 2h3l1-2H14",
  agents: "M8 2.5a2.5 2.5 0 100 5 2.5 2.5 0 000-5zM3 13.5c.5-2.5 2.5-3.5 5-3.5s4.5 1 5 3.5",
  memory: "M4 2.5h8v11l-4-2.8-4 2.8z",
  evals: "M2.5 2.5v11h11M6 10.5v-3M9 8.5v-4M12 6.5v-3",
  spend: "M3 13V9M6.3 13V5M9.7 13V7M13 13V3",
  theme: "M8 2.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11zM8 2.5v11M8 6h5M8 10h5",
  leave: "M6.5 3H3v10h3.5M7 8h6.5M11 5.5L13.5 8 11 10.5",
  close: "M4 4l8 8M12 4l-8 8",
};

/** @param {number} size holds its place, so that nothing moves when the picture arrives. */
export const logo = (size) => h("img", { src: new URL("../icon.svg", import.meta.url).pathname, alt: "", width: size, height: size });

/** @param {string} name */
export const icon = (name) => h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: ICONS[name] }));

/**
 * The bar at the top of a page, which also names the tab.
 * @param {{title: string, within?: string, beside?: Child}} heading
 * @param {Child[]} actions
 */
export function pageHeader({ title, within, beside }, ...actions) {
  return h("header.page-header", { drawn: () => (document.title = `${title} · Cadre`) },
    within && h("a.crumb", { href: href(within.toLowerCase()) }, within),
    h("h1", { title }, title),
    beside,
    h("div.actions", null, actions));
}

/**
 * Shows one of the server's messages in the console's words, with what it quotes as code.
 * @param {string} message
 */
export const sentence = (message) => inWords(message).replace(/[^.?!]$/, "$&.").split("`").map((part, i) => (i % 2 ? h("code", null, part) : part));

/**
 * Says why something failed, and links to the page on which that can be mended.
 * @param {unknown} error
 * @param {string} [label] of the field at fault.
 * @returns {Child}
 */
export function explain(error, label) {
  if (!(error instanceof Failure)) return error instanceof Error ? error.message : String(error);
  if (error.code === "version_conflict") return "Someone else changed this meanwhile, so nothing was done. The page now shows it as it is: start again from there.";
  const { param, message } = error;
  const name = param && (label || capital(SETTINGS[param.replace(/^budget\./, "")] ?? param.replace(/[._]/g, " ")));
  const page = pageFor(message);
  return [
    name && (/^(is|has|needs|must|cannot|was) /.test(message) ? `${name} ` : `${name}: `), sentence(message),
    page && page !== place().section && [" ", pageButton(page)],
  ];
}

/** @param {string} page is left out for a key that cannot see it. */
export const pageButton = (page) =>
  can(page === "agents" || page === "spend" ? "agents:read" : "sessions:read") && h("a.button", { href: href(page) }, `Go to ${capital(page)}`);

/**
 * @param {string} title
 * @param {Child} next says what to do.
 * @param {Child} [action]
 */
export const empty = (title, next, action) => h("div.empty", null, h("h2", null, title), h("p", null, next), action);

/**
 * Shows a resource once it has come, or else why it has not.
 * @template T
 * @param {{value?: T, error?: Error, refresh?: () => void}} resource
 * @param {(value: T) => Child} view
 * @returns {Child}
 */
export function loaded({ value, error, refresh }, view) {
  const code = error instanceof Failure ? error.code : "";
  // The shell's banner tells of a lost connection.
  if (value !== undefined) return [error && code !== "offline" && h("p.notice.bad", { role: "alert" }, "This may be out of date. ", explain(error)), view(value)];
  if (!error) return h("p.loading", { role: "status" }, "Loading…");
  if (code === "not_found") return empty("Not found", sentence(error.message), pageButton(pageFor(error.message) || place().section));
  return empty("This could not be loaded", explain(error), h("button", { onclick: refresh ?? (() => location.reload()) }, "Try again"));
}

/** @param {import("./state.js").State} state */
export const badge = ({ label, tone }) => h("span.badge", { class: tone }, h("span.dot"), label);

/**
 * @param {number} part
 * @param {number} whole
 */
export const percent = (part, whole) => `${whole > 0 ? Math.min(100, (100 * part) / whole) : 0}%`;

/**
 * Shows spend against a cap, with what calls in flight have reserved.
 * @param {number} spent
 * @param {number} held
 * @param {number} cap
 */
export function meter(spent, held, cap) {
  const props = { role: "img", "aria-label": `${usd(spent)} spent and ${usd(held)} held, of ${usd(cap)}`, class: spent >= cap * 0.8 && "near" };
  return h("span.meter", props, h("span.spent", { style: { width: percent(spent, cap) } }), h("span.held", { style: { width: percent(held, cap) } }));
}

/** @param {string} time */
export const when = (time) => h("time", { datetime: time, title: new Date(time).toLocaleString() }, ago(time));

/**
 * @param {string} label
 * @param {Child[]} value
 */
export const stat = (label, ...value) => h("div.stat", null, h("dt", null, label), h("dd", null, value));

/**
 * Shows a tool's arguments or result, an object's fields one to a row.
 * @param {unknown} value
 * @param {(text: string) => string} [show]
 */
export function fields(value, show = (text) => text) {
  if (!value || typeof value !== "object" || Array.isArray(value)) return h("pre.value", null, show(plain(value)));
  return h("dl.fields", null, Object.entries(value).map(([name, field]) => [h("dt", null, show(name)), h("dd", null, show(plain(field)))]));
}

/**
 * @param {string} label
 * @param {{label: Child, href: string, current: boolean}[]} choices
 */
export const tabs = (label, choices) =>
  h("nav.tabs", { "aria-label": label }, choices.map((tab) => h("a", { href: tab.href, "aria-current": tab.current && "true" }, tab.label)));

const TYPING_MS = 250;
let typing = 0;

/**
 * A control whose value is a parameter of the address. A change leads back to the first page.
 * @param {string} name
 * @returns {Props}
 */
export function bound(name) {
  /** @param {{target: HTMLInputElement}} event */
  function oninput({ target }) {
    const follow = () => target.isConnected && go(withQuery({ [name]: target.value, after: "" }), target.type === "search");
    if (target.type !== "search") return follow();
    clearTimeout(typing);
    typing = setTimeout(follow, TYPING_MS);
  }
  /** The Back button changes the address too. @param {HTMLInputElement} element */
  function drawn(element) {
    if (element.dataset.shown === query(name)) return;
    element.dataset.shown = query(name);
    if (document.activeElement !== element || element.type !== "search" || !query(name)) element.value = query(name);
  }
  return { name, oninput, drawn };
}

/** @param {string} label */
export const searchBox = (label) => h("input", { type: "search", placeholder: label, "aria-label": label, ...bound("q") });

/** Marks what holds text from outside. */
export const untrusted = () => h("span", { title: "It holds text from outside, such as a trigger's event, which may try to give orders." }, badge({ label: "Untrusted", tone: "warn" }));

/**
 * A column with the class "wide" is left out on a phone.
 * @template T
 * @param {T[]} rows
 * @param {{name: string, class?: string, cell: (row: T) => Child}[]} columns
 * @param {(row: T) => string | number} keyOf
 */
export function table(rows, columns, keyOf) {
  return h("table.list", null,
    h("thead", null, h("tr", null, columns.map((column) => h("th", { scope: "col", class: column.class }, column.name)))),
    h("tbody", null, rows.map((row) => h("tr", { key: keyOf(row) }, columns.map((column) => h("td", { class: column.class }, column.cell(row)))))));
}
