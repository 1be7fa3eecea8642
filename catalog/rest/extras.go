package rest

import (
	"slices"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
)

// extrasProperty is how lakekit's own server says that it reads [extras].
const extrasProperty = "lakekit.commit-extras"

// extras are the members of a commit that the protocol lacks.
type extras struct {
	// OnlyOn is the metadata file that must still be the current one.
	OnlyOn string `json:"lakekit-only-on,omitempty"`
	// TrimLog is the last of the files that leave the metadata log.
	TrimLog string `json:"lakekit-trim-log,omitempty"`
}

// splitExtras returns the part of a change that needs extras, and its other updates.
// What only this process can judge, it has judged on base.
func splitExtras(base *catalog.Entry, change catalog.Change) (x extras, others []metadata.Update) {
	if slices.ContainsFunc(change.Requirements, isBeyondProtocol) {
		x.OnlyOn = base.Location
	}
	for _, u := range change.Updates {
		if trim, is := u.(metadata.TrimMetadataLog); is && x.TrimLog == "" {
			x.TrimLog = trim.Through
		} else {
			others = append(others, u)
		}
	}
	return x, others
}

func isBeyondProtocol(r metadata.Requirement) bool {
	switch r.(type) {
	case metadata.AssertThat, metadata.AssertFormatVersion:
		return true
	}
	return false
}
