package maintenance

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/metadata"
)

// A Topic is one side of a table's health.
type Topic string

// The topics of a [HealthReport].
const (
	TopicFiles     Topic = "files"
	TopicDeletes   Topic = "deletes"
	TopicSnapshots Topic = "snapshots"
	TopicMetadata  Topic = "metadata"
	TopicSkew      Topic = "skew"
	TopicFreshness Topic = "freshness"
)

// A Finding puts one topic into words.
type Finding struct {
	Topic Topic `iceberg:"topic"`
	// Attention tells that it is bad enough to slow the table, or to waste its storage.
	Attention bool   `iceberg:"attention"`
	Summary   string `iceberg:"summary"`
	// Command helps, or shows more, and is quoted for a POSIX shell. It is empty if
	// none would do anything, and for a table that was opened from a metadata file.
	Command string `iceberg:"command"`
}

// What calls for attention.
const (
	// So many files, snapshots or manifests to be saved, if they are also a tenth of all.
	worthSaving = 10
	// largeMetadata is written anew by every commit.
	largeMetadata = 8 << 20
	// A partition is skewed at so many times the median, once it fills more than one file.
	skewFactor = 10
	// manyPartitions are too many if the median is tiny.
	manyPartitions = 1000
	// A table is late after so many times its longest gap, and at least rhythmSpan.
	lateFactor = 3
)

func isWorthSaving(saved, all int64) bool { return saved >= worthSaving && 10*saved >= all }

func (c *checkup) command(verb string, args ...string) string {
	switch {
	case c.table.Catalog() == nil:
		return ""
	case strings.HasPrefix(c.Table, "-"): // it would be taken for a flag, and flags must precede "--"
		flags := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg[0] != '-' })
		rest := slices.DeleteFunc(args, func(arg string) bool { return arg[0] == '-' })
		return wording.ShellLine(slices.Concat([]string{"lakectl", verb}, flags, []string{"--", c.Table}, rest)...)
	}
	return wording.ShellLine(slices.Concat([]string{"lakectl", verb, c.Table}, args)...)
}

func (f *Finding) say(format string, args ...any) {
	if f.Summary != "" {
		f.Summary += "; "
	}
	f.Summary += fmt.Sprintf(format, args...)
}

func (c *checkup) ago(then time.Time) string { return humanize.RelTime(then, c.now, "ago", "from now") }

func (c *checkup) onFiles() Finding {
	f, m := Finding{Topic: TopicFiles}, c.Files
	f.say("%s of %s, %s small", wording.Count(m.Count, "data file"), wording.Bytes(m.Bytes), humanize.Comma(m.Small))
	switch {
	case c.unwritable != nil:
		f.say("lakekit cannot compact it: %v", c.unwritable)
	case m.ToCompact > 0:
		f.say("compaction would rewrite %s into about %s", humanize.Comma(m.ToCompact), humanize.Comma(m.AfterCompaction))
		f.Attention, f.Command = isWorthSaving(m.ToCompact-m.AfterCompaction, m.Count), c.command("compact")
	}
	return f
}

func (c *checkup) onDeletes() Finding {
	f, m := Finding{Topic: TopicDeletes}, c.Deletes
	if m.Files == 0 {
		f.say("no delete files")
		return f
	}
	f.say("%s with %s and %s, against %s", wording.Count(m.Files, "delete file"),
		wording.Count(m.Positions, "position"), wording.Count(m.Keys, "key"), wording.Count(c.Files.Rows, "row"))
	if m.MostOnOneFile > 1 {
		f.say("up to %s on one data file", humanize.Comma(m.MostOnOneFile))
	}
	f.Attention = 10*(m.Positions+m.Keys) >= c.Files.Rows || m.MostOnOneFile >= worthSaving
	if m.ToDrop > 0 {
		f.say("compaction would drop %s", humanize.Comma(m.ToDrop))
		f.Command = c.command("compact")
	}
	return f
}

func (c *checkup) onSnapshots() Finding {
	f, m := Finding{Topic: TopicSnapshots}, c.Snapshots
	if f.say("%s", wording.Count(m.Count, "snapshot")); m.Oldest != nil {
		f.Summary += ", the oldest from " + c.ago(*m.Oldest)
	}
	if c.unexpirable != nil {
		f.say("none can expire: %v", c.unexpirable)
	}
	if len(m.HeldBy) > 0 {
		f.say("old ones are kept for %s %s", english.PluralWord(len(m.HeldBy), "consumer", ""), english.WordSeries(m.HeldBy, "and"))
		f.Attention, f.Command = true, c.command("changes", "--consumers")
	}
	if m.ToExpire > 0 || c.expiringRefs > 0 {
		if f.say("expiry would remove %s", humanize.Comma(m.ToExpire)); c.expiringRefs > 0 {
			f.Summary += ", and " + wording.Count(int64(c.expiringRefs), "ref")
		}
		f.Attention, f.Command = f.Attention || isWorthSaving(m.ToExpire, m.Count), c.command("expire")
	}
	return f
}

// onMetadata lets the later, graver cause name the command.
func (c *checkup) onMetadata() Finding {
	f, m := Finding{Topic: TopicMetadata}, c.Metadata
	f.say("%s of JSON, and %s of %s", wording.Bytes(m.Bytes), wording.Count(m.Manifests, "manifest"), wording.Bytes(m.ManifestBytes))
	if m.ToRewrite > 0 {
		f.say("a rewrite would replace %s", humanize.Comma(m.ToRewrite))
		f.Attention, f.Command = isWorthSaving(m.ToRewrite, m.Manifests), c.command("rewrite-manifests")
	}
	if m.PilingUp {
		f.say("old metadata files are not deleted")
		f.Attention, f.Command = true, c.command("alter", "set", metadata.DeleteAfterCommit.Key+"=true")
	}
	if m.Bytes >= largeMetadata {
		f.say("every commit writes all that JSON")
		if f.Attention = true; c.Snapshots.ToExpire > 0 {
			f.Command = c.command("expire")
		} else if c.unexpirable == nil {
			f.say("only a shorter history would shrink it")
			f.Command = c.command("expire", "--older-than=1h", "--dry-run")
		}
	}
	return f
}

func (c *checkup) onSkew() Finding {
	f, m, target := Finding{Topic: TopicSkew}, c.Partitions, c.Files.TargetBytes
	if m.Count == 0 {
		f.say("no partitions")
		return f
	}
	f.say("%s, the median of %s and the largest (%s) of %s",
		wording.Count(m.Count, "partition"), wording.Bytes(m.MedianBytes), m.Largest, wording.Bytes(m.LargestBytes))
	if m.LargestBytes > target && m.LargestBytes >= skewFactor*m.MedianBytes {
		f.say("a finer spec would split the largest")
		f.Attention = true
	}
	if m.Count >= manyPartitions && m.MedianBytes <= target/tinyPart {
		f.say("most are tiny, and only a coarser spec lets their files merge")
		f.Attention = true
	}
	if f.Attention {
		f.Command = c.command("inspect", "partitions")
	}
	return f
}

func (c *checkup) onFreshness() Finding {
	f, m := Finding{Topic: TopicFreshness}, c.Freshness
	if m.LastWrite == nil {
		f.say("no write in its history")
		return f
	}
	f.say("last written %s", c.ago(*m.LastWrite))
	if gap := time.Duration(m.LongestGapSeconds) * time.Second; gap > 0 && c.now.Sub(*m.LastWrite) > max(lateFactor*gap, rhythmSpan) {
		f.say("before that, writes were at most %v apart", gap)
		f.Attention, f.Command = true, c.command("history")
	}
	return f
}
