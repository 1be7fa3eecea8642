package outcome

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/lakekit/lakekit/internal/parallel"
)

const (
	// ReplyTimeout ends one request, so that a dead connection leaves time for another.
	ReplyTimeout = 20 * time.Second
	// MaxFilesSearched bounds the walk back through metadata logs.
	MaxFilesSearched = 100
	// settleTimeout is how long an outcome is sought: enough for a database to restart.
	settleTimeout = time.Minute
	// cancelGrace is how long it is still sought once the caller has given up.
	cancelGrace = 2 * time.Second
)

var (
	// ErrNoTrace is a search's end that trying again would not change.
	ErrNoTrace = errors.New("the table's history does not show whether it arrived")
	// ErrToken reports text that is not this catalog's token.
	ErrToken = errors.New("that is not the whole token of a commit whose outcome is unknown")
)

// Outlive returns a context that ends shortly after the caller's does. Cutting a
// commit off in flight would turn most cancellations into unknown outcomes.
func Outlive(caller context.Context) (context.Context, func()) {
	lasting, stop := parallel.Outlast(caller, cancelGrace)
	ctx, cancel := context.WithTimeout(lasting, settleTimeout)
	return ctx, func() {
		cancel()
		stop()
	}
}

// Token describes a commit in one word.
func Token[T any](commit T) string {
	text, _ := json.Marshal(commit) // numbers and strings cannot fail
	return seal(text)
}

// seal adds a checksum. A token with a slip in it could otherwise describe a commit
// that was never sent, and one that was made would be reported as not made.
func seal(text []byte) string {
	return fmt.Sprintf("%s.%08x", base64.RawURLEncoding.EncodeToString(text), crc32.ChecksumIEEE(text))
}

// ReadToken returns the commit that [Token] was given.
func ReadToken[T any](token string) (commit T, ok bool) {
	encoded, _, _ := strings.Cut(token, ".")
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	ok = err == nil && seal(text) == token && json.Unmarshal(text, &commit) == nil
	return commit, ok
}
