package console

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	. "github.com/cadre/cadre/internal/testkit/apptest"
)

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
	await[bool](p, "!!("+script(expression, args...)+")")
}

// await returns the first value of an expression that is not false.
func await[T any](p *tab, expression string) T {
	p.t.Helper()
	outcome := evaluate[struct {
		Value T
		Shown *string
	}](p, fmt.Sprintf(`(async () => {
		for (const end = Date.now() + %d; Date.now() < end; await new Promise(requestAnimationFrame)) {
			const Value = %s;
			if (Value) return {Value};
		}
		return {Shown: document.body.innerText.slice(0, 5000)};
	})()`, patience.Milliseconds(), expression))
	if outcome.Shown != nil {
		p.t.Fatalf("never true: %s\nthe page shows:\n%s", expression, *outcome.Shown)
	}
	return outcome.Value
}

// element is the expression for the last visible match of a selector that holds a text.
func element(selector, text string) string {
	return script(`[...document.querySelectorAll(%s)].findLast((e) => e.checkVisibility() && e.textContent.includes(%s))`, selector, text)
}

func (p *tab) see(selector string, texts ...string) {
	p.t.Helper()
	conditions := []string{element(selector, "")}
	for _, text := range texts {
		conditions = append(conditions, element(selector, text))
	}
	p.until(strings.Join(conditions, " && "))
}

func (p *tab) gone(selector, text string) {
	p.t.Helper()
	p.until("!" + element(selector, text))
}

func (p *tab) texts(selector string) []string {
	p.t.Helper()
	return evaluate[[]string](p, `[...document.querySelectorAll(%s)].map((e) => e.textContent)`, selector)
}

// expectTexts waits until the elements are exactly those with some texts, since parts of a page load one after another.
func (p *tab) expectTexts(selector string, texts ...string) {
	p.t.Helper()
	p.until(`JSON.stringify([...document.querySelectorAll(%s)].map((e) => e.textContent)) === JSON.stringify(%s)`, selector, texts)
}

// centre returns the middle of an element, once it is in view, uncovered and still. The page keeps the element as aimedAt.
func (p *tab) centre(selector, text string) (x, y float64) {
	p.t.Helper()
	point := await[[2]float64](p, `await (async (e) => {
		if (!e || e.closest("[aria-busy]")) return false;
		window.aimedAt = e;
		e.scrollIntoView({block: "nearest"});
		const middle = ({x, y, width, height}) => [x + width / 2, y + height / 2];
		const aim = middle(e.getBoundingClientRect());
		await new Promise(requestAnimationFrame);
		return String(aim) === String(middle(e.getBoundingClientRect())) && e.contains(document.elementFromPoint(...aim)) && aim;
	})(`+element(selector, text)+")")
	return point[0], point[1]
}

// guardAim keeps the mouse from all but aimedAt, until endGuard, which reports whether that was clicked.
const guardAim = `(() => {
	const guard = new AbortController();
	let clicked = false;
	for (const type of ["mousedown", "mouseup", "click"]) addEventListener(type, (event) => {
		if (clicked || aimedAt.contains(event.target)) return void (clicked ||= type === "click");
		event.preventDefault();
		event.stopImmediatePropagation();
	}, {capture: true, signal: guard.signal});
	window.endGuard = () => (guard.abort(), clicked);
	return true;
})()`

// click aims again if the page moves between the aim and the press, as one does while its parts load.
func (p *tab) click(selector, text string) {
	p.t.Helper()
	for range 10 {
		x, y := p.centre(selector, text)
		evaluate[bool](p, guardAim)
		p.do(chromedp.MouseClickXY(x, y))
		if evaluate[bool](p, "endGuard()") {
			return
		}
	}
	p.t.Fatalf("no click reached %s with %q", selector, text)
}

// tap touches the middle of an element, whatever lies over it.
func (p *tab) tap(selector string) {
	p.t.Helper()
	at := evaluate[input.TouchPoint](p, `(({x, y, width, height}) => ({x: x + width / 2, y: y + height / 2}))(document.querySelector(%s).getBoundingClientRect())`, selector)
	Must(chromedp.Call(p.ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: "touchStart", TouchPoints: []*input.TouchPoint{&at}}))(p.t)
	Must(chromedp.Call(p.ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}}))(p.t)
}

// fill types over what a field holds.
func (p *tab) fill(selector, text string) {
	p.t.Helper()
	p.until(`((e) => e && (e.focus(), e.select(), document.activeElement === e))(` + element(selector, "") + ")")
	Must(chromedp.Call(p.ctx, input.InsertText, input.InsertTextParams{Text: text}))(p.t)
}

// expectValue waits for a field to hold a text.
func (p *tab) expectValue(selector, text string) {
	p.t.Helper()
	p.until("document.querySelector(%s)?.value === %s", selector, text)
}

// attach chooses a file with some content in the open dialog.
func (p *tab) attach(name, content string) {
	p.t.Helper()
	path := filepath.Join(p.t.TempDir(), name)
	Equal(p.t, "writing "+name, os.WriteFile(path, []byte(content), 0o600), nil)
	p.see("dialog [name=files]")
	p.do(chromedp.SetUploadFiles("dialog [name=files]", []string{path}))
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

// enter presses Enter as one event. press sends its character apart, which would
// reach whatever the key has just given the focus to.
func (p *tab) enter() {
	p.t.Helper()
	Must(chromedp.Call(p.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "Enter", Text: "\r", WindowsVirtualKeyCode: 13}))(p.t)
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
