package output

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestFormulasAreEscapedWhereverACellCouldStart(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+47 22": "'+47 22", "-1+A1": "'-1+A1", "@A1": "'@A1", "＝1": "'＝1",
		"  =1": "'  =1", "\x00=1": "'\x00=1", "\t=1": "\t'=1", "\r=1": "\r'=1",
		"a;=1;b": "a;'=1;b", `a;"=1"`: `a;'"=1"`, "a\n-b": "a\n'-b",
		"-12.5": "-12.5", "a=b": "a=b", "ann@example.com;": "ann@example.com;", "": "",
	} {
		if got := string(escapeFormulas([]byte("-1,"+text), 3)); got != "-1,"+want {
			t.Errorf("%q: got %q, want %q", text, got[3:], want)
		}
	}
}

func TestDataOnATerminalCannotSteerIt(t *testing.T) {
	type row struct {
		Text string `iceberg:"text" json:"text"`
	}
	steering := row{"\x1b[2J\r\x7f\u009b\u202e"}
	for _, format := range []Format{CSV, JSON, JSONL} {
		var out strings.Builder
		if err := Record(t.Context(), Printer{Out: &out, Format: format, Terminal: true}, steering); err != nil {
			t.Fatal(err)
		}
		if !isPlain(strings.ReplaceAll(out.String(), "\n", "")) || !strings.Contains(out.String(), `\u202e`) {
			t.Errorf("%s: got %q", format, &out)
		}
		var back row
		if err := json.Unmarshal([]byte(out.String()), &back); format != CSV && back != steering {
			t.Errorf("%s: read back as %q, %v", format, back, err)
		}
	}
}
