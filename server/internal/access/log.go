package access

import (
	"context"
	"log/slog"

	"github.com/lakekit/lakekit/internal/wording"
)

// A Log records what requests did. Users' text goes only into attributes, which
// slog's handlers quote, so that it cannot forge a line.
type Log struct {
	Logger *slog.Logger
	// OnChange, if set, is told the action of each change.
	OnChange func(action string)
	// OnReport, if set, is told the kind of each metrics report.
	OnReport func(kind string)
}

// Changed logs a change that was made. The action, such as "drop table", is a
// constant: it also labels a metric. The subject names what was changed.
func Changed(ctx context.Context, action, subject string) {
	c := callerOf(ctx)
	if c.log == nil {
		return
	}
	c.log.Logger.LogAttrs(ctx, slog.LevelInfo, "change", slog.String("who", c.Name), slog.String("action", action), slog.String("subject", subject))
	if c.log.OnChange != nil {
		c.log.OnChange(action)
	}
}

// Reported counts a client's metrics report. The kind is a constant: it labels a metric.
func Reported(ctx context.Context, kind string) {
	if c := callerOf(ctx); c.log != nil && c.log.OnReport != nil {
		c.log.OnReport(kind)
	}
}

// Failed logs an error that is the server's fault, and not the client's.
func Failed(ctx context.Context, err error) {
	if c := callerOf(ctx); c.log != nil {
		c.log.Logger.LogAttrs(ctx, slog.LevelError, "failure", slog.String("who", c.Name), slog.String("error", wording.Redact(err.Error())))
	}
}
