// Package schedule maintains a catalog's tables again and again, and remembers how it went.
package schedule

import (
	"github.com/lakekit/lakekit/maintenance"
)

// A Run is one round of maintenance that has ended. Lists of them have the newest first.
type Run struct {
	maintenance.MaintainReport
	// Error says why the run as a whole failed. A table's failure is in its steps.
	Error string `json:"error,omitempty"`
}
