// Package console tests the web console as a person uses it, in headless Chromium.
package console

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/cadre/cadre/internal/machine/machinetest"
)

// tabsAtOnce is the default of -parallel: these tests wait for frames and polls more than they compute.
const tabsAtOnce = 4

var closeBrowser = func() {}

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", strconv.Itoa(tabsAtOnce)) // the flag exists
	code := m.Run()
	closeBrowser()
	os.Exit(code)
}

func findChromium() string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// startBrowser starts the one browser, that all tests share.
var startBrowser = sync.OnceValues(func() (context.Context, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(findChromium()), chromedp.DisableGPU, chromedp.StartTimeout(2*time.Minute),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-proxy-server", true),
		// It can reach nothing but the tests' servers.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // as root it starts no other way
	)
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	browser, cancel := chromedp.NewContext(allocator)
	closeBrowser = func() { cancel(); stop() }
	return browser, chromedp.Do(browser)
})

func needBrowser(t testing.TB) context.Context {
	t.Helper()
	if findChromium() == "" {
		machinetest.Skip(t, "this test needs chromium on the PATH")
	}
	browser, err := startBrowser()
	if err != nil {
		t.Fatal(err)
	}
	return browser
}
