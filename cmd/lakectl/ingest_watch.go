package main

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/lakekit/lakekit/ingest"
)

// watch reports passes until it is interrupted, and each problem once. A first pass that
// fails ends it, since the command is then likely to be wrong; later, the fault may pass.
func (a *app) watch(ctx context.Context, name string, f *ingestFlags, passes iter.Seq2[ingest.Pass, error]) error {
	var told map[string]bool
	for pass, err := range passes {
		if errors.Is(err, ingest.ErrFilesLeft) || ctx.Err() != nil {
			err = nil
		}
		if err != nil && told == nil {
			return err
		}
		problems := map[string]bool{}
		isNews := func(problem string) bool {
			problems[problem] = true
			return !told[problem]
		}
		var news []ingest.FileOutcome
		for _, file := range pass.Files {
			if file.Err != nil && isNews(fmt.Sprint(file)) {
				news = append(news, file)
			}
		}
		if noteFiles(news); len(pass.Loads) > 0 {
			a.reportPass(ctx, name, &f.load, pass)
			a.absentCatalog = "" // that it was started has been said
		}
		if err != nil && isNews(err.Error()) {
			complain("%v; it will be tried again", err)
		}
		told = problems
	}
	return nil
}
