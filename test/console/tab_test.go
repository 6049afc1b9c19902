package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	. "github.com/cadre/cadre/internal/apptest"
)

// patience only turns a hang into a failure.
const patience = time.Minute

// tab is a page in a profile that nothing else is using. When the test ends, it fails the test if a
// script has thrown, the content security policy has had to step in, or a
// request has gone to another origin.
type tab struct {
	t      testing.TB
	ctx    context.Context
	close  context.CancelFunc
	origin string

	mu     sync.Mutex
	faults []string
}

// spareTabs are those of finished tests. A new profile costs more than most tests do.
var spareTabs = make(chan *tab, 64)

func newTab(t testing.TB, origin string) *tab {
	t.Helper()
	p := &tab{}
	select {
	case p = <-spareTabs:
	default:
		p.ctx, p.close = chromedp.NewContext(needBrowser(t), chromedp.WithNewBrowserContext(), chromedp.WithListener(p.watch))
	}
	p.mu.Lock()
	p.t, p.origin = t, origin
	p.mu.Unlock()
	t.Cleanup(p.release)
	p.resize(1280, 800)
	p.prefer("light")
	return p
}

func (p *tab) release() {
	_, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool]("!localStorage.clear()"))
	err = errors.Join(err, chromedp.Do(p.ctx, chromedp.Navigate("about:blank")))
	for _, fault := range p.takeFaults() {
		p.t.Error(fault)
	}
	if err != nil || p.t.Failed() {
		p.close()
		return
	}
	spareTabs <- p
}

// signedIn returns a tab that has come to a page by way of the sign-in form.
func signedIn(t testing.TB, origin, key, page string) *tab {
	t.Helper()
	p := newTab(t, origin)
	p.visit(page)
	p.fill("[name=key]", key)
	p.press(kb.Enter)
	p.see(".sidebar", "Runs")
	return p
}

func asAdmin(w *World, page string) *tab {
	w.T.Helper()
	return signedIn(w.T, w.URL, AdminKey, page)
}

func (p *tab) watch(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		p.faults = append(p.faults, "a script threw: "+e.ExceptionDetails.Exception.Description)
	case *log.EventEntryAdded:
		if e.Entry.Level == log.EntryLevelError && e.Entry.Source != log.EntrySourceNetwork { // a refusal is logged there
			p.faults = append(p.faults, "the browser logged: "+e.Entry.Text)
		}
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(strings.TrimPrefix(e.Request.URL, "blob:"), p.origin+"/") && strings.Contains(e.Request.URL, "://") {
			p.faults = append(p.faults, "the page asked for "+e.Request.URL)
		}
	}
}

func (p *tab) takeFaults() (faults []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	faults, p.faults = p.faults, nil
	return faults
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	if err := chromedp.Do(p.ctx, steps...); err != nil {
		p.t.Fatal(err)
	}
}

func (p *tab) visit(page string) {
	p.t.Helper()
	p.do(chromedp.Navigate(p.origin + "/console/" + page))
}

func (p *tab) resize(width, height int64) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(width, height))
}

func (p *tab) prefer(scheme string) {
	p.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: "reduce"}}
	Must(chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}))(p.t)
}

// evaluate returns the value of an expression. Each %s stands for an argument, as JSON.
func evaluate[T any](p *tab, expression string, args ...any) T {
	p.t.Helper()
	return Must(chromedp.Run(p.ctx, chromedp.Evaluate[T](script(expression, args...), chromedp.EvalAwaitPromise)))(p.t)
}

func script(expression string, args ...any) string {
	for _, arg := range args {
		literal, _ := json.Marshal(arg) // strings and numbers
		expression = strings.Replace(expression, "%s", strings.ReplaceAll(string(literal), "%", `\u0025`), 1)
	}
	return expression
}

// until waits for an expression to be true, looking after each frame.
func (p *tab) until(expression string, args ...any) {
	p.t.Helper()
	condition := script(expression, args...)
	wait := fmt.Sprintf(`(async () => {
		for (const end = Date.now() + %d; Date.now() < end; await new Promise(requestAnimationFrame)) if (%s) return "";
		return "the page shows:\n" + document.body.innerText.slice(0, 5000);
	})()`, patience.Milliseconds(), condition)
	if shown := evaluate[string](p, wait); shown != "" {
		p.t.Fatalf("never true: %s\n%s", condition, shown)
	}
}

// element is the expression for the last visible match of a selector that holds a text.
func element(selector, text string) string {
	return script(`[...document.querySelectorAll(%s)].findLast((e) => e.checkVisibility() && e.textContent.includes(%s))`, selector, text)
}

func (p *tab) see(selector string, texts ...string) {
	p.t.Helper()
	p.until(element(selector, ""))
	for _, text := range texts {
		p.until(element(selector, text))
	}
}

func (p *tab) gone(selector, text string) {
	p.t.Helper()
	p.until("!" + element(selector, text))
}

func (p *tab) texts(selector string) []string {
	p.t.Helper()
	return evaluate[[]string](p, `[...document.querySelectorAll(%s)].map((e) => e.textContent)`, selector)
}

// centre returns the middle of an element, once it is in view, uncovered and still.
func (p *tab) centre(selector, text string) (x, y float64) {
	p.t.Helper()
	p.until(`await (async (e) => {
		if (!e || e.closest("[aria-busy]")) return false;
		e.scrollIntoView({block: "nearest"});
		const middle = ({x, y, width, height}) => [x + width / 2, y + height / 2];
		window.aim = middle(e.getBoundingClientRect());
		await new Promise(requestAnimationFrame);
		return String(aim) === String(middle(e.getBoundingClientRect())) && e.contains(document.elementFromPoint(...aim));
	})(` + element(selector, text) + ")")
	point := evaluate[[2]float64](p, "aim")
	return point[0], point[1]
}

func (p *tab) click(selector, text string) {
	p.t.Helper()
	p.do(chromedp.MouseClickXY(p.centre(selector, text)))
}

// fill types over what a field holds.
func (p *tab) fill(selector, text string) {
	p.t.Helper()
	p.until(`((e) => e && (e.focus(), e.select(), document.activeElement === e))(` + element(selector, "") + ")")
	Must(chromedp.Call(p.ctx, input.InsertText, input.InsertTextParams{Text: text}))(p.t)
}

// choose picks an option by typing its name, as a keyboard does.
func (p *tab) choose(selector, label string) {
	p.t.Helper()
	p.until(`((e) => e && (e.focus(), document.activeElement === e))(` + element(selector, label) + ")")
	p.press(label)
	p.until("document.querySelector(%s).selectedOptions[0].textContent === %s", selector, label)
}

func (p *tab) press(keys string, modifiers ...chromedp.Modifier) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys, chromedp.KeyModifiers(modifiers...)))
}

// download clicks something, and returns the content of the file that the browser saves under a name.
func (p *tab) download(selector, text, name string) string {
	p.t.Helper()
	dir := p.t.TempDir()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	progress := chromedp.BrowserEvents(ctx, browser.DownloadProgress)
	Must(chromedp.CallBrowser(p.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorAllow, BrowserContextID: chromedp.FromContext(p.ctx).BrowserContextID, DownloadPath: dir, EventsEnabled: new(true),
	}))(p.t)
	p.click(selector, text)
	for event, err := range progress {
		if Must(event, err)(p.t).State == browser.DownloadProgressStateCompleted && filepath.Dir(event.FilePath) == dir {
			break
		}
	}
	return string(Must(os.ReadFile(filepath.Join(dir, name)))(p.t))
}
