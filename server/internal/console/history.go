package console

import (
	"cmp"
	"context"
	"slices"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

const (
	eventsPerPage = 50
	refsPerPage   = 8
	// mostBadges bounds the refs and the labels that are shown beside one commit.
	mostBadges = 6
)

type historyView struct {
	Events           []listedEvent
	Refs             []table.RefInfo
	Pager, RefsPager pager
	GraphWidth       int
}

type listedEvent struct {
	table.Event
	Graph  graphRow
	Badges []badge
	// MoreBadges counts those that were left out.
	MoreBadges int
}

// A badge is a "branch", a "tag" or a "label".
type badge struct{ Kind, Text string }

func (c *console) history(ctx context.Context, p *page) error {
	s := p.Table
	events, err := s.handle.History(ctx, table.OfBranch(p.Param("ref")))
	if err != nil {
		return err
	}
	refs, err := s.handle.Refs(ctx)
	if err != nil {
		return err
	}
	slices.SortStableFunc(refs, func(a, b table.RefInfo) int { return cmp.Or(cmp.Compare(rankOf(a), rankOf(b)), b.Time.Compare(a.Time)) })

	v := &historyView{}
	v.Refs, v.RefsPager = paged(p.address, "refs", refs, refsPerPage)
	shown, pages := paged(p.address, "page", events, eventsPerPage)
	var rows []graphRow
	rows, v.GraphWidth = drawGraph(events, int(pages.From-1), int(pages.To))
	for i, e := range shown {
		badges := s.badges(e)
		v.Events = append(v.Events, listedEvent{e, rows[i], badges[:min(len(badges), mostBadges)], max(len(badges)-mostBadges, 0)})
	}
	v.Pager, p.Title, p.History = pages, "History", v
	return nil
}

// rankOf puts main first, and tags last.
func rankOf(r table.RefInfo) int {
	switch {
	case r.Name == metadata.Main:
		return 0
	case r.Type == metadata.Branch:
		return 1
	}
	return 2
}

func (s *subject) badges(e table.Event) (badges []badge) {
	for _, name := range e.Refs {
		badges = append(badges, badge{string(cmp.Or(s.Metadata.Refs[name].Type, metadata.Branch)), name})
	}
	for _, label := range settings(e.Labels) {
		badges = append(badges, badge{"label", label.Key + "=" + label.Value})
	}
	return badges
}
