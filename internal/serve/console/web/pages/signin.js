import { account, signIn } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { field, form, input } from "../parts/forms.js";
import { logo } from "../parts/ui.js";

export function signInPage() {
  const key = input("key", { type: "password", required: true, autofocus: true, autocomplete: "current-password" });
  return h("main.sign-in", { drawn: () => (document.title = "Sign in · Cadre") },
    logo(36),
    h("h1", null, "Sign in to Cadre"),
    account.notice && h("p.notice.warn", { role: "alert" }, account.notice),
    form("sign-in", ({ text }) => signIn({ key: text("key") }), field("API key", key), h("button.primary", null, "Sign in")),
    h("p.muted", null, "Use the link that ", h("code", null, "cadre serve"), " printed, the key in ", h("code", null, "admin.key"),
      " in its data folder, or one from ", h("code", null, "cadre key create"), "."));
}
