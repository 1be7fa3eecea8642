package console

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"path"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/lakekit/lakekit/internal/wording"
)

//go:embed templates static
var embedded embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"text": text, "verbatim": verbatim, "cell": cell, "plain": plain,
		"number": number, "count": wording.Count, "bytes": wording.Bytes, "ago": humanize.Time,
		"link": link,
	}).ParseFS(embedded, "templates/*.html"))
})

// A page is what the templates are given. The function that fills it sets one view.
type page struct {
	address
	Title string
	Table *subject
	// Problem is shown above the view, if there is one: a form stays, to be corrected.
	Problem string

	Tables      *tablesView
	Maintenance *maintenanceView
	Overview    *overviewView
	History     *historyView
	Commit      *commitView
	Schema      *schemaView
	Files       *filesView
	Rows        *rowsView
}

func render(w http.ResponseWriter, p *page, err error) {
	status := statusOf(err)
	if p.Problem = problem(err); p.Title == "" {
		p.Title = http.StatusText(status)
	}
	var body bytes.Buffer
	if err := templates().ExecuteTemplate(&body, "layout", p); err != nil {
		http.Error(w, plain(wording.Redact(err.Error())), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // the reader has left
}

func problem(err error) string {
	switch {
	case err == nil:
		return ""
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprintf("This took more than %.0f seconds, and was stopped. lakectl has no such limit.", pageTimeout.Seconds())
	}
	return err.Error()
}

func serveStatic(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "private, max-age=300")
	http.ServeFileFS(w, r, embedded, "static/"+path.Base(r.URL.Path))
}
