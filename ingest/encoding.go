package ingest

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// decoded returns text as UTF-8 without a byte-order mark. A mark overrides the
// encoding's name.
func decoded(text *bufio.Reader, name string) (*bufio.Reader, error) {
	encoding, err := htmlindex.Get(cmp.Or(name, "utf-8"))
	switch {
	case err != nil:
		return nil, fmt.Errorf("unknown encoding %q; there are utf-8, utf-16le, windows-1252, shift_jis and others", name)
	case startsWith(text, byteOrderMark):
		_, err = text.Discard(len(byteOrderMark))
		return text, err
	case encoding == unicode.UTF8 && !startsWith(text, "\xff\xfe") && !startsWith(text, "\xfe\xff"):
		return text, nil
	}
	return bufio.NewReader(transform.NewReader(text, lossless{unicode.BOMOverride(encoding.NewDecoder())})), nil
}

// lossless fails where a decoder would put U+FFFD for bytes that it cannot read.
type lossless struct{ transform.Transformer }

func (l lossless) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = l.Transformer.Transform(dst, src, atEOF)
	if bytes.ContainsRune(dst[:written], '\ufffd') {
		return 0, 0, fmt.Errorf("%w: it has bytes that mean nothing in the one given", ErrTextEncoding)
	}
	return written, read, err
}

// tidied reads CSV as if its lines ended in LF rather than CR, or as if no space
// followed the delimiter padded. What is in quotes stays as it is.
type tidied struct {
	io.Reader
	crEndsLines bool
	padded      byte

	last            byte
	quoted, inField bool
}

func (r *tidied) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	kept := p[:0]
	for _, c := range p[:n] {
		last := r.last
		switch r.last = c; {
		case c == '"' && (r.quoted || !r.inField):
			r.quoted = !r.quoted
		case r.quoted:
		case c == ' ' && r.padded != 0 && last == r.padded:
			continue
		case c == '\r' && r.crEndsLines:
			c, r.inField = '\n', false
		default:
			r.inField = c != '\n' && c != r.padded && (r.padded != 0 || strings.IndexByte(delimiters, c) < 0)
		}
		kept = append(kept, c)
	}
	return len(kept), err
}

// endsLinesInCR looks at the first line end outside quotes.
func endsLinesInCR(head string) bool {
	quoted := false
	for i := range len(head) {
		switch c := head[i]; {
		case c == '"':
			quoted = !quoted
		case !quoted && (c == '\r' || c == '\n'):
			rest := strings.TrimLeft(head[i:], "\r")
			return rest != "" && rest[0] != '\n'
		}
	}
	return false
}
