package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// An event is one line of go test -json.
type event struct {
	Action, Package, Test, Output string
}

type summary struct {
	w              io.Writer
	output         map[string]map[string][]string // by package and test, until it ends
	skipped        map[string][]string            // tests by reason
	failedPackages map[string]bool
	passed, failed int
}

// summarize prints a line for each package, the output of what failed, the skipped
// tests by reason, and the totals.
func summarize(w io.Writer, events io.Reader) error {
	s := &summary{w: w, output: map[string]map[string][]string{}, skipped: map[string][]string{}, failedPackages: map[string]bool{}}
	for decoder := json.NewDecoder(events); ; {
		var e event
		if err := decoder.Decode(&e); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("read the output of go test: %w", err)
		}
		s.add(e)
	}
	skips := 0
	for _, reason := range slices.Sorted(maps.Keys(s.skipped)) {
		fmt.Fprintf(w, "\nskipped: %s\n", reason)
		for _, test := range s.skipped[reason] {
			fmt.Fprintf(w, "    %s\n", test)
			skips++
		}
	}
	_, err := fmt.Fprintf(w, "\n%d passed, %d failed, %d skipped\n", s.passed, s.failed, skips)
	return err
}

func (s *summary) add(e event) {
	if s.output[e.Package] == nil {
		s.output[e.Package] = map[string][]string{}
	}
	tests := s.output[e.Package]
	switch e.Action {
	case "build-output":
		fmt.Fprint(s.w, e.Output)
	case "output":
		if !strings.HasPrefix(e.Output, "=== ") {
			tests[e.Test] = append(tests[e.Test], e.Output)
		}
	case "pass", "fail", "skip":
		if e.Test == "" {
			s.endPackage(e, tests)
		} else {
			s.endTest(e, tests[e.Test])
		}
		delete(tests, e.Test)
	}
}

var sourcePosition = regexp.MustCompile(`^\S+\.go:\d+: `)

func (s *summary) endTest(e event, lines []string) {
	switch e.Action {
	case "pass":
		s.passed++
	case "fail":
		s.failed++
		s.failedPackages[e.Package] = true
		fmt.Fprint(s.w, strings.Join(lines, ""))
	case "skip":
		reason := "no reason given"
		if n := len(lines); n > 1 { // the last line is "--- SKIP"
			reason = sourcePosition.ReplaceAllString(strings.TrimSpace(lines[n-2]), "")
		}
		s.skipped[reason] = append(s.skipped[reason], e.Package+" "+e.Test)
	}
}

func (s *summary) endPackage(e event, tests map[string][]string) {
	lines := tests[""]
	switch {
	case e.Action == "pass" && len(lines) > 0:
		fmt.Fprint(s.w, lines[len(lines)-1])
	case e.Action == "fail":
		// Tests that a crash or a timeout cut short never ended.
		for _, test := range slices.Backward(slices.Sorted(maps.Keys(tests))) {
			fmt.Fprint(s.w, strings.Join(tests[test], ""))
		}
		if !s.failedPackages[e.Package] {
			s.failed++
		}
	}
}
