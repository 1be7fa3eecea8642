package console

import (
	"html"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/server/internal/access"
	"github.com/lakekit/lakekit/server/internal/schedule"
)

// A site is a console as one principal sees it.
type site struct {
	t         testing.TB
	handler   *handler
	principal access.Principal
}

func newSite(t testing.TB, cat catalog.Catalog, runs func() []schedule.Run) site {
	s := site{t, New(cat, runs).(*handler), access.Anonymous()}
	t.Cleanup(s.awaitCheckups)
	return s
}

func (s site) awaitCheckups() {
	for _, c := range []*checkups{s.handler.whole.checkups, s.handler.scoped.checkups} {
		c.mu.Lock()
		pending := maps.Clone(c.pending)
		c.mu.Unlock()
		for _, done := range pending {
			<-done
		}
	}
}

func (s site) reading(namespaces ...string) site {
	s.principal = access.Principal{Name: "reader", Read: namespaces}
	return s
}

type response struct {
	*httptest.ResponseRecorder
	t      testing.TB
	target string
}

func (s site) do(method, target string, status int) response {
	s.t.Helper()
	r := response{httptest.NewRecorder(), s.t, target}
	s.handler.ServeHTTP(r, httptest.NewRequestWithContext(access.With(s.t.Context(), s.principal, nil), method, target, nil))
	if r.Code != status {
		s.t.Fatalf("%s %s: got status %d, want %d: %s", method, target, r.Code, status, r.words())
	}
	return r
}

func (s site) get(target string) response {
	s.t.Helper()
	return s.do(http.MethodGet, target, http.StatusOK)
}

var (
	inlineTag = regexp.MustCompile(`</?(bdi|span|code|a)\b[^>]*>`)
	anyTag    = regexp.MustCompile(`<[^>]*>`)
	anyLink   = regexp.MustCompile(`<a [^>]*href="(/[^"]*)"[^>]*>(.*?)</a>`)
)

func wordsOf(markup string) string {
	return html.UnescapeString(strings.Join(strings.Fields(anyTag.ReplaceAllString(inlineTag.ReplaceAllString(markup, ""), " ")), " "))
}

// words returns the page's text, with one space between blocks.
func (r response) words() string { return wordsOf(r.Body.String()) }

func (r response) has(parts ...string) response {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(r.words(), part) {
			r.t.Errorf("%s lacks %q:\n%s", r.target, part, r.words())
		}
	}
	return r
}

func (r response) lacks(parts ...string) response {
	r.t.Helper()
	for _, part := range parts {
		if strings.Contains(r.words()+r.Body.String(), part) {
			r.t.Errorf("%s has %q:\n%s", r.target, part, r.words())
		}
	}
	return r
}

// link returns the target of the first link that has some words.
func (r response) link(words string) string {
	r.t.Helper()
	for _, found := range anyLink.FindAllStringSubmatch(r.Body.String(), -1) {
		if strings.Contains(wordsOf(found[2]), words) {
			return html.UnescapeString(found[1])
		}
	}
	r.t.Fatalf("%s has no link %q:\n%s", r.target, words, r.words())
	return ""
}

// crawl returns every page that links lead to from the list of tables.
func (s site) crawl() (pages []response) {
	s.t.Helper()
	seen := map[string]bool{"/": true}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		page := s.get(queue[0])
		pages = append(pages, page)
		for _, found := range anyLink.FindAllStringSubmatch(page.Body.String(), -1) {
			if target := html.UnescapeString(found[1]); !seen[target] {
				seen[target], queue = true, append(queue, target)
			}
		}
	}
	return pages
}
