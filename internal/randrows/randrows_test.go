package randrows_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

func TestWhatIsGeneratedIsValid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := randrows.Schema().Draw(t, "schema")
		if err := schema.Validate(s); err != nil {
			t.Fatal(err)
		}
		spec := randrows.Spec(s).Draw(t, "spec")
		b := randrows.Writable(spec, s, 30).Draw(t, "rows")
		if err := array.ValidateRecordFull(b); err != nil {
			t.Fatal(err)
		}
		splitter, err := partition.NewSplitter(spec, s)
		if err == nil {
			_, err = splitter.Split(b)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestEveryTypeTransformAndEdgeTurnsUp(t *testing.T) {
	var seen strings.Builder
	for seed := range 200 {
		s := randrows.Schema().Example(seed)
		seen.WriteString(schema.FormatType(new(s.AsStruct())) + partition.FormatSpec(randrows.Spec(s).Example(seed), s))
		seen.WriteString(strings.Join(randrows.Lines(s, randrows.Batch(s, 20).Example(seed)), " "))
	}
	for want := range strings.SplitSeq("boolean,int,long,float,double,decimal(38,date,time ,timestamp ,timestamptz,string,uuid,"+
		"fixed,binary,list<struct,map<,bucket(,truncate(,year(,month(,day(,hour(,void(,NaN, -0 ,-2147483648,1969-12-31,[],[null,\"\"", ",") {
		if !strings.Contains(seen.String(), want) {
			t.Errorf("never generated %q", want)
		}
	}
}
