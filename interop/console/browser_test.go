package console

import (
	"context"
	"flag"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/internal/testenv"
)

var screenshots = flag.String("screenshots", "", "keep a picture of each page in this `folder`")

// patience is far past what any test needs.
const patience = 5 * time.Minute

// A browser is one tab, which fails its test if it asks anything of another origin.
type browser struct {
	t      *testing.T
	ctx    context.Context
	origin string
}

func newBrowser(t *testing.T, origin string) browser {
	program, err := exec.LookPath("chromium")
	if err != nil {
		testenv.SkipOrFail(t, "chromium is not on the PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.StartTimeout(patience), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // as root it does not start otherwise

	var mu sync.Mutex
	var requested []string
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithListener(func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok {
			mu.Lock()
			defer mu.Unlock()
			requested = append(requested, sent.Request.URL)
		}
	}))
	t.Cleanup(func() {
		closeTab()
		stop()
		cancel()
		mu.Lock()
		defer mu.Unlock()
		if len(requested) == 0 {
			t.Error("no request was seen")
		}
		for _, target := range requested {
			// Chromium draws some of its own controls from data.
			if u, err := url.Parse(target); err != nil || u.Scheme != "data" && u.Scheme+"://"+u.Host != origin {
				t.Errorf("a page asked for %s", target)
			}
		}
	})
	b := browser{t, ctx, origin}
	b.resize(1280, 800)
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	tabletest.Must(0, chromedp.Do(b.ctx, steps...))(b.t)
}

func (b browser) resize(width, height int64) { b.do(chromedp.EmulateViewport(width, height)) }

func (b browser) prefer(scheme string) {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	tabletest.Must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}))(b.t)
}

func evaluate[T any](b browser, expression string) T {
	b.t.Helper()
	return tabletest.Must(chromedp.Run(b.ctx, chromedp.Evaluate[T](expression)))(b.t)
}

// load does what leads to another page, and waits for that.
func (b browser) load(status int64, step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if response := tabletest.Must(chromedp.RunResponse(b.ctx, step))(b.t); response.Status != status {
		b.t.Fatalf("%s: got status %d, want %d: %s", response.URL, response.Status, status, b.words())
	}
}

func (b browser) open(path string) {
	b.t.Helper()
	b.load(200, chromedp.Navigate(b.origin+path))
}

func (b browser) words() string {
	return strings.Join(strings.Fields(evaluate[string](b, "document.body.innerText")), " ")
}

func (b browser) shows(parts ...string) {
	b.t.Helper()
	words := b.words()
	for _, part := range parts {
		if !strings.Contains(words, part) {
			b.t.Errorf("%s lacks %q:\n%s", evaluate[string](b, "location.href"), part, words)
		}
	}
}

// tabTo presses Tab until the focus is on a link, button or labelled field that starts
// with some words. Every stop on the way must show that it has the focus.
func (b browser) tabTo(words string) {
	b.t.Helper()
	type stop struct {
		Words    string `json:"words"`
		Outlined bool   `json:"outlined"`
	}
	for range 60 {
		b.do(chromedp.KeyEvent(kb.Tab))
		at := evaluate[stop](b, `(e => ({
			words: (e.labels?.[0] ?? e).textContent.trim(),
			outlined: e == document.body || getComputedStyle(e).outlineStyle != "none",
		}))(document.activeElement)`)
		if !at.Outlined {
			b.t.Errorf("%q does not show that it has the focus", at.Words)
		}
		if strings.HasPrefix(at.Words, words) {
			return
		}
	}
	b.t.Fatalf("the Tab key does not reach %q:\n%s", words, b.words())
}

// follow goes to a link by keyboard.
func (b browser) follow(words string) {
	b.t.Helper()
	b.tabTo(words)
	b.load(200, chromedp.KeyEvent(kb.Enter))
}

func (b browser) keep(name string, shot chromedp.Action[[]byte]) {
	if *screenshots != "" {
		picture := tabletest.Must(chromedp.Run(b.ctx, shot))(b.t)
		tabletest.Must(0, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644))(b.t)
	}
}

// flaws lists what is wrong with any page: how it is built, and whether it can be read.
const flaws = `(() => {
	const found = [], all = selector => [...document.querySelectorAll(selector)];
	const brightness = colour => colour.match(/[\d.]+/g).slice(0, 3).map(c => c / 255)
		.map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
		.reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
	const ground = brightness(getComputedStyle(document.body).backgroundColor);
	if (ground < 0.5 != matchMedia("(prefers-color-scheme: dark)").matches) found.push("it has the wrong colours");
	for (const e of all("main :is(a, p, small, td, th, dt, dd, h2, span)")) {
		const ink = brightness(getComputedStyle(e).color);
		if (Math.max(ink / ground, ground / ink) < 4.5) found.push("faint: " + e.textContent);
	}
	if (document.documentElement.scrollWidth > document.documentElement.clientWidth) found.push("it is wider than the window");
	if (all("h1").length != 1) found.push("it has no one heading");
	for (const e of all("script, iframe, object, main img, [style], [onerror], [onload]")) found.push("it has " + e.outerHTML);
	for (const e of all("input:not([type=hidden]), select")) if (!e.labels.length) found.push("no label: " + e.name);
	for (const e of all("svg:not([aria-hidden], [aria-label])")) found.push("a chart has no label");
	for (const e of all("a")) if (e.origin != location.origin) found.push("it links to " + e.href);
	if (/[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/.test(document.title + document.body.textContent)) found.push("it has a control character");
	return [...new Set(found)];
})()`

// inspect looks at the page in light and dark, and in a narrow window.
func (b browser) inspect(name string) {
	b.t.Helper()
	for _, look := range []struct {
		name, scheme string
		width        int64
	}{{"narrow", "light", 390}, {"dark", "dark", 1280}, {"light", "light", 1280}} {
		b.prefer(look.scheme)
		b.resize(look.width, 800)
		for _, flaw := range evaluate[[]string](b, flaws) {
			b.t.Errorf("%s, %s: %s", name, look.name, flaw)
		}
		b.keep(name+"-"+look.name, chromedp.FullScreenshot(100))
	}
}
