package table

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/marks"
	"github.com/lakekit/lakekit/storage"
)

const (
	// These two leave ordinary contention to backoff. Each claim stops the winner
	// and wakes all who wait, so frequent claims slow every writer.
	lossesBeforeClaim, waitBeforeClaim = 8, 2 * time.Second
	// attemptsBetweenLooks spares a busy writer a request for each commit.
	attemptsBetweenLooks = 8

	// A claim lasts for claimInAttempts of its owner's attempts, within these bounds.
	// That is also how long a writer that died holds the others up.
	claimInAttempts             = 50
	shortestClaim, longestClaim = time.Second, 10 * time.Second
)

// turns keeps a writer from starving. Backoff alone cannot: a rival that commits
// without pause has the table in its cache, and swaps again before the loser has
// read what it lost to. So a writer that keeps losing leaves a claim, and busy
// writers that see one wait until it is gone.
//
// A claim is only a request. Whatever becomes of the file, the swap decides.
type turns struct {
	claimedUntil time.Time // zero unless the claim is ours
	losses       int       // in a row, counting those that a look at the pointer foretold
	losingSince  time.Time
	busyAttempts int       // in a row, since the last look for a claim
	look         chan bool // the outcome of a look that runs beside an attempt
	sawClaim     bool
	lastEnded    time.Time
	lastTook     time.Duration
}

func claimOf(e *catalog.Entry) string {
	return storage.Join(e.Metadata.MetadataLocation(), marks.ClaimFile)
}

// claiming tells whether the next attempt should follow at once.
func (t *turns) claiming() bool { return time.Now().Before(t.claimedUntil) }

func (t *turns) starved() bool {
	return t.losses >= lossesBeforeClaim && time.Since(t.losingSince) >= waitBeforeClaim
}

// before precedes an attempt.
func (t *turns) before(ctx context.Context, e *catalog.Entry) {
	if t.busyAttempts++; time.Since(t.lastEnded) > 2*t.lastTook && t.losses == 0 {
		t.busyAttempts = 0
	}
	mustWait := t.losses >= 2 || t.sawClaim
	if t.claiming() || !mustWait && t.busyAttempts < attemptsBetweenLooks {
		return
	}
	t.busyAttempts, t.sawClaim = 0, false
	if !mustWait && storage.IsRemote(claimOf(e)) {
		// There is seldom a claim, and waiting to hear so would add a round trip to the commit.
		look := make(chan bool, 1)
		t.look = look
		go func() {
			_, err := readClaim(ctx, e)
			look <- err == nil
		}()
		return
	}
	t.release(ctx, e)
	t.giveWay(ctx, e)
	if t.starved() {
		lasts := min(max(claimInAttempts*t.lastTook, shortestClaim), longestClaim)
		claim := fmt.Appendf(nil, "%d %x\n", lasts.Milliseconds(), rand.Uint64())
		if storage.WriteAll(ctx, e.Files, claimOf(e), claim) == nil {
			t.claimedUntil = time.Now().Add(lasts)
		}
	}
}

// after follows an attempt.
func (t *turns) after(ctx context.Context, e *catalog.Entry, started time.Time, lost bool) {
	if t.look != nil {
		t.sawClaim, t.look = <-t.look, nil
	}
	if t.lastEnded, t.lastTook = time.Now(), time.Since(started); !lost {
		t.losses = 0
		t.release(ctx, e)
	} else if t.losses++; t.losses == 1 {
		t.losingSince = started
	}
}

func (t *turns) release(ctx context.Context, e *catalog.Entry) {
	if !t.claimedUntil.IsZero() {
		t.claimedUntil = time.Time{}
		_ = e.Files.Delete(context.WithoutCancel(ctx), claimOf(e)) // else it runs out
	}
}

func readClaim(ctx context.Context, e *catalog.Entry) (string, error) {
	claim, err := storage.ReadAll(ctx, e.Files, claimOf(e), 64)
	return string(claim), err
}

// giveWay waits until another writer's claim is gone or has run out.
func (t *turns) giveWay(ctx context.Context, e *catalog.Entry) {
	first, err := readClaim(ctx, e)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	lasts := shortestClaim.Milliseconds()
	_, _ = fmt.Sscan(first, &lasts) // it may not be written yet
	runsOut := time.Now().Add(time.Duration(min(lasts, longestClaim.Milliseconds())) * time.Millisecond)
	for claim := first; err == nil && claim == first; claim, err = readClaim(ctx, e) {
		if time.Now().After(runsOut) {
			_ = e.Files.Delete(ctx, claimOf(e)) // else the next writer does
			return
		}
		time.Sleep(max(t.lastTook/2, time.Millisecond))
	}
}
