package ingest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// eventSource tells where in a database's log a change is. Connectors write some of
// these as numbers and some as strings.
type eventSource struct {
	Connector string `json:"connector"`
	Table     string `json:"table"`
	Snapshot  scalar `json:"snapshot"`

	LSN      scalar `json:"lsn"`
	Sequence scalar `json:"sequence"`

	File scalar `json:"file"`
	Pos  scalar `json:"pos"`
	Row  scalar `json:"row"`

	CommitLSN scalar `json:"commit_lsn"`
	ChangeLSN scalar `json:"change_lsn"`
	SerialNo  scalar `json:"event_serial_no"`

	CommitSCN scalar `json:"commit_scn"`
	SCN       scalar `json:"scn"`
}

// scalar is a number or a string without escapes, and empty for null.
type scalar string

func (s *scalar) UnmarshalJSON(value []byte) error {
	if string(value) != "null" {
		*s = scalar(bytes.Trim(value, `"`))
	}
	return nil
}

// appendPosition appends bytes that sort as the changes of one row happened, or
// nothing if the event does not tell.
func (s *eventSource) appendPosition(dst []byte) ([]byte, error) {
	from := func(connectors ...string) bool {
		return s.Connector == "" || slices.Contains(connectors, s.Connector)
	}
	switch {
	case from("postgresql") && (s.LSN != "" || strings.ContainsAny(string(s.Sequence), digits)):
		// Transactions arrive in the order of their commits, and the sequence starts with
		// the last of those. It has none after a restart. The change's own place serves
		// then, since a row stays locked until the transaction that changed it commits.
		lastCommit, current, _ := strings.Cut(string(s.Sequence), ",")
		lsn := cmp.Or(s.LSN, digitsIn(current))
		return appendNumbers(dst, cmp.Or(digitsIn(lastCommit), lsn), lsn)
	case from("mysql", "mariadb") && s.File != "":
		return appendNumbers(dst, s.File[strings.LastIndexByte(string(s.File), '.')+1:], s.Pos, s.Row)
	case from("sqlserver", "db2") && s.CommitLSN != "":
		// These are hexadecimal, in groups of fixed width.
		return appendNumbers(append(dst, strings.ToLower(string(s.CommitLSN+" "+s.ChangeLSN+" "))...), s.SerialNo)
	case from("oracle") && s.SCN != "":
		return appendNumbers(dst, cmp.Or(s.CommitSCN, s.SCN), s.SCN)
	}
	return dst, nil
}

func digitsIn(text string) scalar {
	return scalar(strings.TrimFunc(text, func(r rune) bool { return !strings.ContainsRune(digits, r) }))
}

func appendNumbers(dst []byte, numbers ...scalar) ([]byte, error) {
	for _, text := range numbers {
		n, err := strconv.ParseUint(string(cmp.Or(text, "0")), 10, 64)
		if err != nil {
			return nil, fmt.Errorf("the source position has %.40q in place of a number", text)
		}
		dst = binary.BigEndian.AppendUint64(dst, n)
	}
	return dst, nil
}
