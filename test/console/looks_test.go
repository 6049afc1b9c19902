package console

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/provider/scripted"
	. "github.com/cadre/cadre/internal/testkit/apptest"
	"github.com/cadre/cadre/internal/testkit/need"
)

var screenshots = flag.String("screenshots", "", "save a picture of each page in each look to this `folder`")

// audit lists what is wrong with the page as it is drawn now.
const audit = `(() => {
	const faults = new Set(), name = (e) => e.outerHTML.slice(0, 120);
	const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
	const luminance = (layers) => {
		for (const colour of layers) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
		const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => v <= 10 ? v / 3294.6 : ((v / 255 + 0.055) / 1.055) ** 2.4);
		return 0.2126 * r + 0.7152 * g + 0.0722 * b;
	};
	const behind = (e) => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
	if (luminance(behind(document.body)) < 0.5 !== matchMedia("(prefers-color-scheme: dark)").matches) faults.add("the theme is not the system's");
	for (const e of [document.documentElement, ...document.querySelectorAll("main, .page, .run, .overview, .transcript, .changes, .patches, .cards, dialog, .sidebar nav")]) {
		if (e.scrollWidth > e.clientWidth) faults.add("scrolls sideways: " + name(e));
	}
	for (const e of document.querySelectorAll("#app *")) {
		if (!e.checkVisibility()) continue;
		if (e.matches("a, button, input, select, textarea") && !(e.ariaLabel || e.labels?.length || e.matches("a, button") && e.textContent.trim())) faults.add("has no name: " + name(e));
		if (e.matches("img:not([width][height])")) faults.add("moves the page when it loads: " + name(e));
		if (![...e.childNodes].some((node) => node.nodeValue?.trim())) continue;
		const [dark, light] = [luminance(behind(e)), luminance([...behind(e), getComputedStyle(e).color])].sort((a, b) => a - b);
		if ((light + 0.05) / (dark + 0.05) < 4.5) faults.add("has too little contrast: " + name(e));
	}
	return [...faults];
})()`

// axeSource is axe-core, which judges a page as assistive technology meets it.
var axeSource = sync.OnceValues(func() ([]byte, error) {
	return os.ReadFile("../../internal/serve/console/node_modules/axe-core/axe.min.js")
})

// axe lists axe-core's serious and critical findings. Its slowest rule is left to audit, which measures every text in every look.
const axe = `axe.run({resultTypes: ["violations"], preload: false, rules: {"color-contrast": {enabled: %s}}}).then(({violations}) =>
	violations.filter(({impact}) => impact === "serious" || impact === "critical").flatMap(({id, nodes}) => nodes.map(({html}) => "axe finds " + id + ": " + html.slice(0, 160))))`

// inspect audits the page on a desktop and on a phone, each in light and in dark. With -screenshots all of axe-core judges all four.
func (p *tab) inspect(name string) {
	p.t.Helper()
	source, err := axeSource()
	if err != nil {
		need.Missing(p.t, "this test needs `npm ci --prefix internal/serve/console`")
	}
	if !evaluate[bool](p, `"axe" in window`) {
		evaluate[bool](p, string(source)+"\n;true")
	}
	thorough := *screenshots != ""
	for _, look := range []struct {
		name, scheme  string
		width, height int64
		axe           bool
	}{{"phone", "light", 375, 740, false}, {"phone-dark", "dark", 375, 740, true}, {"dark", "dark", 1280, 800, false}, {"light", "light", 1280, 800, true}} {
		p.resize(look.width, look.height)
		p.prefer(look.scheme)
		faults := evaluate[[]string](p, audit)
		if look.axe || thorough {
			faults = append(faults, evaluate[[]string](p, axe, thorough)...)
		}
		for _, fault := range faults {
			p.t.Errorf("%s, %s: %s", name, look.name, fault)
		}
		if thorough {
			picture := Must(chromedp.Run(p.ctx, chromedp.CaptureScreenshot()))(p.t)
			Equal(p.t, "saving the picture", os.WriteFile(filepath.Join(*screenshots, name+"-"+look.name+".png"), picture, 0o644), nil)
		}
	}
}

func TestEmptyAndErrorStatesSayWhatToDoNext(t *testing.T) {
	t.Parallel()
	w := newWorld(t, Steps(scripted.Reply{Status: 401, Error: "Incorrect API key."}), Options{})
	line := newWire(w)
	p := newTab(t, line.URL)
	p.visit("")
	p.fill("[name=key]", "wrong")
	p.click("button", "Sign in")
	p.see(".sign-in", "no such key", "admin.key")
	p.inspect("sign-in")
	p.fill("[name=key]", AdminKey)
	p.click("button", "Sign in")
	p.see(".sidebar")

	for page, next := range map[string]string{
		"runs": "Start a run", "board": "Go to Agents", "inbox": "Leave this page open", "agents": "Create an agent", "spend": "Start a run",
		"memory": "Keep notes", "evals": "cadre eval", "documents": "attach to a run",
		"runs/run_missing": "Go to Runs", "nowhere": "choose a page from the menu",
	} {
		p.open(page)
		p.see(".empty", next)
	}
	p.open("runs")
	p.see(".empty", "No runs yet")
	p.inspect("empty")

	w.Agent("writer")
	p.open("runs/" + w.Run("writer").RunID)
	p.see(".needs", "Incorrect API key.", "LAB_KEY", "Retry")
	p.see(".transcript", "Incorrect API key.")
	p.inspect("error-run")

	line.cut()
	p.click(".sidebar a", "Agents")
	p.see(".empty", "cadre serve", "Try again")
	p.inspect("error-offline")
	line.mend()
	p.see(".row-link", "writer")
}

func TestEveryPageInLightInDarkAndOnAPhone(t *testing.T) {
	t.Parallel()
	long := "Check the notice period of https://example.com/" + strings.Repeat("contracts", 20)
	w := newWorld(t, Cast{
		"lead": Steps(scripted.Reply{
			Text:  "## Plan\n\n1. Read the lease\n2. Check `fees.csv`\n\n| Contract | Fee |\n|---|---|\n| Lease | $12,000 |\n\n```\ngo test ./...\n```",
			Calls: Do(Send("reader", "Read the lease."), Send("seeker", long), Send("writer", "Draft a notice."), Wait()).Calls,
		}),
		"reader": Steps(Say("The lease **renews in May**, with 60 days' notice.")),
		"seeker": Steps(search(long)),
		"writer": NewDoor().Before(Finishing),
		"buyer":  Steps(Do(scripted.Call("ask_operator", Args{"prompt": "The hosting contract renews on 1 June. Shall I let it?"}))),
	}.Script, Options{FakeClock: true})
	w.Agent("lead", WithBoard, Leading(w.Agent("reader"), w.Agent("seeker", asksFirst), w.Agent("writer")))
	w.Agent("buyer", inquisitive, func(spec *api.AgentSpec) { spec.Description = long })
	w.Run("buyer")
	w.Rest(w.Start(api.SessionCreate{AgentID: "reader", Message: long, RunBudgetMicroUSD: new(int64(100))}))
	Must(w.Client.UpdateAgent(w.Ctx, "reader", api.AgentUpdate{System: new("You are reader.\nQuote each clause.")}))(t)
	Must(w.Client.UpdateAgent(w.Ctx, "lead", api.AgentUpdate{System: new("You are lead.\nGive each contract to a reader."), Description: new("Reviews contracts.")}))(t)
	draft := addCard(w, api.CardCreate{Title: "Draft the notices", Body: "One for **each** contract that renews.", Assignee: "writer"})
	Must(w.Client.CreateComment(w.Ctx, "lead", draft.ID, api.CommentCreate{Body: "Use last year's wording."}))(t)
	addCard(w, api.CardCreate{Title: "Send the notices", Assignee: "reader", BlockedBy: []string{draft.ID}})
	addCard(w, api.CardCreate{Title: long[:150], Status: api.CardDoing})
	addCard(w, api.CardCreate{Title: "Find the freight contract", Status: api.CardBlocked, Note: "It is not in the shared folder. Who has it?"})
	addCard(w, api.CardCreate{Title: "List the renewal dates", Status: api.CardDone, Note: "Five of eight renew by themselves."})
	run := w.Start(api.SessionCreate{AgentID: "lead", Message: "Which contracts renew by themselves?", RunBudgetMicroUSD: new(int64(30_000))})
	p := asAdmin(w, "runs/"+run)

	p.see(".run", "Allow once", "renews in May")
	p.see(".message table")
	p.inspect("run")
	for _, c := range []struct{ name, page, button, ready string }{
		{"runs", "runs", "", "tbody tr"},
		{"start", "runs", "Start a run", "dialog"},
		{"board", "board", "", ".card"},
		{"card", "board?card=" + draft.ID, "", "dialog strong"},
		{"new-card", "board", "Add a card", "dialog"},
		{"inbox", "inbox", "", ".waiting code"},
		{"agents", "agents", "", "tbody tr"},
		{"agent", "agents/lead", "", ".diff"},
		{"editor", "agents/lead", "Edit", "dialog"},
		{"spend", "spend", "", ".ranking"},
	} {
		p.open(c.page)
		if c.button != "" {
			p.click("button", c.button)
		}
		p.see(c.ready)
		p.inspect(c.name)
	}

	const background = "getComputedStyle(document.body).backgroundColor"
	light := evaluate[string](p, background)
	p.click("[aria-label^='Switch between']", "")
	p.visit("runs")
	p.until(background+" !== %s", light)
}
