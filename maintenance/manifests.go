package maintenance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/table"
)

// manifestRounds bounds the rewrites of one run. Each leaves out the manifests that
// other commits took from the one before, so few are needed.
const manifestRounds = 10

// ManifestOptions are the settings of [PlanManifests].
type ManifestOptions struct {
	// Branch is main if it is empty.
	Branch string
}

// A ManifestPlan says which manifests would be rewritten.
type ManifestPlan struct {
	// Manifests is how many the branch has, and Rewritten how many of them would go.
	Manifests, Rewritten int
	// Files counts the files that those list, and Bytes is their own size.
	Files, Bytes int64

	table  *table.Table
	branch string
	chosen []manifest.File
}

// A ManifestReport says what a rewrite did. It is zero if there was nothing to do.
type ManifestReport struct {
	SnapshotID int64
	// Written manifests took the place of Replaced ones, and list the same Files.
	Replaced, Written int
	Files             int64
}

// PlanManifests plans to list a table's files in manifests of the size that
// commit.manifest.target-size-bytes sets, each for its own range of partitions, so that
// a scan opens few. Manifests that are like that already stay as they are.
func PlanManifests(ctx context.Context, t *table.Table, o ManifestOptions) (*ManifestPlan, error) {
	p := &ManifestPlan{table: t, branch: cmp.Or(o.Branch, metadata.Main)}
	entry, list, err := p.current(ctx)
	if err != nil {
		return nil, err
	}
	if p.chosen, err = snapshot.Scattered(ctx, entry.Files, entry.Metadata, list); err != nil {
		return nil, fmt.Errorf("table %s: %w", t.Name(), err)
	}
	p.Manifests, p.Rewritten = len(list), len(p.chosen)
	for i := range p.chosen {
		p.Files += p.chosen[i].LiveFiles()
		p.Bytes += p.chosen[i].Length
	}
	return p, nil
}

// Empty reports whether there is nothing to do.
func (p *ManifestPlan) Empty() bool { return len(p.chosen) == 0 }

func (p *ManifestPlan) current(ctx context.Context) (*catalog.Entry, []manifest.File, error) {
	entry, err := p.table.Entry(ctx)
	if err != nil {
		return nil, nil, err
	}
	var list []manifest.File
	head, err := entry.Metadata.Head(p.branch)
	if err == nil {
		list, err = snapshot.Manifests(ctx, entry.Files, entry.Metadata, head)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("table %s: %w", p.table.Name(), err)
	}
	return entry, list, nil
}

// Run rewrites the manifests in one commit, which changes no rows and deletes no files.
// Those that another commit has merged or changed since the plan are left out.
func (p *ManifestPlan) Run(ctx context.Context) (report ManifestReport, err error) {
	chosen := p.chosen
	for round := 0; round < manifestRounds && len(chosen) > 0; round++ {
		entry, list, lookErr := p.current(ctx)
		if lookErr != nil {
			return report, lookErr
		}
		// By path alone: the next commit after an upgrade gives them row IDs.
		planned := make(map[string]bool, len(chosen))
		for i := range chosen {
			planned[chosen[i].Path] = true
		}
		left := slices.DeleteFunc(list, func(m manifest.File) bool { return !planned[m.Path] })
		if _, unchanged := snapshot.Without(left, chosen); len(unchanged) != len(chosen) {
			if chosen, err = snapshot.Scattered(ctx, entry.Files, entry.Metadata, left); err != nil {
				return report, fmt.Errorf("table %s: %w", p.table.Name(), err)
			}
		} else if err != nil {
			break // no other commit is to blame
		}
		if report, err = p.commit(ctx, chosen); err == nil || errors.Is(err, catalog.ErrUnknown) {
			break
		}
	}
	return report, err
}

func (p *ManifestPlan) commit(ctx context.Context, chosen []manifest.File) (ManifestReport, error) {
	commit, written, err := p.table.ClusterManifests(ctx, chosen, table.OnBranch(p.branch))
	if err != nil {
		return ManifestReport{}, err
	}
	report := ManifestReport{SnapshotID: commit.SnapshotID, Replaced: len(chosen), Written: len(written)}
	for i := range written {
		report.Files += written[i].LiveFiles()
	}
	return report, nil
}
