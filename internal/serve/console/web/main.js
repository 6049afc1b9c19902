// The shell: sign-in, navigation, and the page that the address names.

import { account, can, Failure, get, isReadOnly, resume, signIn, signOut } from "./lib/api.js";
import { h, mount, redraw, whenDrawn } from "./lib/dom.js";
import { oneAtATime, Resource } from "./lib/live.js";
import { go, handleLinks, href, place } from "./lib/router.js";
import { agentPage } from "./pages/agent.js";
import { agentsPage } from "./pages/agents.js";
import { boardPage } from "./pages/board.js";
import { documentsPage } from "./pages/documents.js";
import { evalPage, evalsPage } from "./pages/evals.js";
import { inboxPage } from "./pages/inbox.js";
import { memoryPage } from "./pages/memory.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { signInPage } from "./pages/signin.js";
import { spendPage } from "./pages/spend.js";
import { closeDialog, dialogs } from "./parts/dialogs.js";
import { attempt, resetForms, toasts } from "./parts/forms.js";
import { inbox, sizeOf, watchInbox } from "./parts/inbox.js";
import { empty, icon, loaded, logo, pageHeader } from "./parts/ui.js";

/** One that is under another has no place in the menu. @type {{name: string, title: string, scope: Scope, all: PageStart, one?: PageStart, under?: string}[]} */
const SECTIONS = [
  { name: "runs", title: "Runs", scope: "sessions:read", all: runsPage, one: runPage },
  { name: "documents", title: "Documents", scope: "sessions:read", all: documentsPage, under: "runs" },
  { name: "board", title: "Board", scope: "sessions:read", all: boardPage, one: boardPage },
  { name: "inbox", title: "Inbox", scope: "sessions:read", all: inboxPage },
  { name: "agents", title: "Agents", scope: "agents:read", all: agentsPage, one: agentPage },
  { name: "memory", title: "Memory", scope: "sessions:read", all: memoryPage },
  { name: "evals", title: "Evals", scope: "sessions:read", all: evalsPage, one: evalPage },
  { name: "spend", title: "Spend", scope: "agents:read", all: spendPage },
];
const THEME = "cadre.theme";
const KEY_CHECK_MS = 5000;
const forever = new AbortController().signal;

/** @param {AbortSignal} signal */
function startPage(signal) {
  const { section: name, id } = place();
  const section = SECTIONS.find((candidate) => candidate.name === name);
  const start = id ? section?.one : section?.all;
  resetForms();
  closeDialog();
  // The link that led here may have gone with its page, and the focus with it.
  whenDrawn(() => document.activeElement === document.body && document.querySelector("main")?.focus());
  if (!section || !start) {
    return () => [pageHeader({ title: "Not found" }), empty("There is no such page", "Check the address, or choose a page from the menu.")];
  }
  if (!can(section.scope)) {
    const next = ["That takes a key with the scope ", h("code", null, section.scope), ". Ask an admin for one."];
    return () => [pageHeader({ title: section.title }), empty("This key cannot see this page", next, anotherKey("button"))];
  }
  return start(signal, id);
}

/** @param {string} tag */
const anotherKey = (tag) => h(tag, { onclick: attempt(signOut) }, "Sign in with another key");

const menu = () => SECTIONS.filter(({ scope, under }) => can(scope) && !under);

/** @param {AbortSignal} signal ends at sign-out. */
function startShell(signal) {
  if (location.pathname === href("") && !can("sessions:read") && menu().length > 0) go(href(menu()[0].name), true);
  // Some request is always due, so that a revoked key signs out on a page at rest too.
  if (can("sessions:read")) watchInbox(signal);
  else new Resource(signal, () => get("/key", signal), KEY_CHECK_MS);
  const page = oneAtATime(signal, startPage);
  return () => h("div.shell", null,
    h("button.skip", { onclick: () => document.querySelector("main")?.focus() }, "Skip to the page"),
    sidebar(),
    h("main", { key: location.pathname, tabindex: -1 },
      account.offline && h("p.notice.warn.banner", { role: "status" }, "The server does not answer. Reconnecting… If this lasts, check that cadre serve is running."),
      isReadOnly() && h("p.notice.banner.read-only", null, "This key is read-only, so nothing can be changed here. ", anotherKey("button.link")),
      page(location.pathname)()),
    dialogs(), toasts());
}

function sidebar() {
  const waiting = can("sessions:read") && inbox.value ? sizeOf(inbox.value) : 0;
  const scopes = account.key?.scopes?.join(", ");
  const here = SECTIONS.find(({ name }) => name === place().section);
  return h("aside.sidebar", null,
    h("a.brand", { href: href(menu()[0]?.name ?? "runs"), "aria-label": "Cadre" }, logo(20), h("span", null, "Cadre")),
    h("nav", { "aria-label": "Pages" }, menu().map(({ name, title }) =>
      h("a", { href: href(name), "aria-current": (here?.under ?? here?.name) === name && "page" },
        icon(name), title, name === "inbox" && waiting > 0 && h("span.count", { "aria-label": `${waiting} waiting` }, waiting)))),
    h("footer", null,
      h("span.who", { title: `Scopes: ${scopes}` }, account.key?.name || scopes),
      h("button.quiet", { "aria-label": "Switch between light and dark", title: "Light or dark", onclick: switchTheme }, icon("theme")),
      h("button.quiet", { "aria-label": "Sign out", title: "Sign out", onclick: attempt(signOut) }, icon("leave"))));
}

/** Leaves the system's theme, or returns to it. */
function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = system === "dark" ? "light" : "dark";
  localStorage.setItem(THEME, (localStorage.getItem(THEME) || system) === system ? other : "");
  applyTheme();
}

function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? "";
}

/** Signs in by the link in the address, or else as before. Neither is an error if it fails. */
async function arrive() {
  const link = new URLSearchParams(location.hash.slice(1)).get("link");
  /** @param {unknown} error */
  const unlessRefused = (error) => {
    if (!(error instanceof Failure) || error.code !== "unauthorized") throw error;
    return error.message;
  };
  if (link) {
    account.notice = (await signIn({ link }).catch(unlessRefused)) ?? "";
    history.replaceState(null, "", location.pathname + location.search);
  }
  if (!account.key) await resume().catch(unlessRefused);
  return true;
}

/**
 * The second click of a double click would repeat an action, or press whatever has taken the button's place.
 * @param {MouseEvent} event
 */
function ignoreSecondClick(event) {
  if (event.detail < 2 || !(event.target instanceof Element) || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}

applyTheme();
handleLinks();
addEventListener("click", ignoreSecondClick, { capture: true });
const arrival = new Resource(forever, arrive);
addEventListener("resize", redraw);
addEventListener("hashchange", arrival.refresh);
addEventListener("storage", (event) => (event.key === THEME ? applyTheme() : resume().then(redraw, () => {})));
const screen = oneAtATime(forever, (signal, keyID) => (keyID ? startShell(signal) : signInPage));
mount(/** @type {Element} */ (document.getElementById("app")), () => loaded(arrival, () => screen(account.key?.id ?? "")()));
