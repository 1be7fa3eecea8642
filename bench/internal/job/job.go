package job

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/lakekit/lakekit/interop/peer"
)

const (
	// Table is the name of the one table in every lake.
	Table = "bench.orders"
	// Seed generates the orders.
	Seed = 1
)

// Args describes an operation. Each call opens the catalog anew, so it starts with empty caches; the first step
// opens the table, and later steps keep that handle.
type Args struct {
	Lake   peer.Lake `json:"lake"`
	WarmUp int       `json:"warm_up"` // steps before the clock starts
	Steps  int       `json:"steps"`   // steps on the clock

	Input   string `json:"input"`   // an Arrow stream of the orders to append
	Count   int    `json:"count"`   // how many orders that is, or how many files to list
	Structs bool   `json:"structs"` // use Go structs where the engine can, and otherwise Arrow
	Where   *Equal `json:"where"`
	Verify  bool   `json:"verify"`  // digest the rows read, which spoils the time
	Profile string `json:"profile"` // how the names of CPU profiles begin

	Shape string `json:"shape"` // the name of the rows' shape, if they are not orders

	Streamed bool `json:"streamed"` // read the input on the clock, instead of holding it in memory

	Question *Question `json:"question"`

	// In a race, the input is cut into parts of Count orders, one for each append.
	Goroutines int `json:"goroutines"`
	Appends    int `json:"appends"` // by each goroutine
	FirstPart  int `json:"first_part"`
}

// Equal is the filter "Column = Value".
type Equal struct {
	Column string `json:"column"`
	Value  int64  `json:"value"`
}

// A Question asks for aggregates of the table, in lakekit's words and in SQL over "flights".
type Question struct {
	Where, Aggregates, Groups string
	SQL                       string `json:"sql"`
}

// Result is what an operation took and found.
type Result struct {
	Seconds float64  `json:"seconds"` // the mean of the timed steps
	Digest           // of the last step; its Sum only if Verify was set
	Output  string   `json:"output"` // instead of Sum, a temporary Arrow stream of the rows
	Paths   []string `json:"paths"`  // the files that a plan chose
	Answer  []string `json:"answer"` // to a question: a line for each row, with floats to 9 decimals

	Written int64 `json:"-"` // bytes that the process wrote, as the benchmark saw from outside

	// Of a race.
	Began  time.Time      `json:"began"`
	Ended  time.Time      `json:"ended"`
	Failed map[int]string `json:"failed"` // the errors, by part
}

// Op is an operation of an engine.
type Op = func(Args) (Result, error)

// Time runs the steps of an operation, each with an empty Result to fill.
func (a Args) Time(step func(*Result) error) (result Result, err error) {
	repeat := func(n int) {
		for i := 0; i < n && err == nil; i++ {
			result = Result{}
			err = step(&result)
		}
	}
	repeat(a.WarmUp)
	runtime.GC()
	if a.Profile != "" && !a.Verify {
		file, err := os.CreateTemp(filepath.Dir(a.Profile), filepath.Base(a.Profile)+".*.prof")
		if err != nil {
			return result, err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return result, err
		}
		defer pprof.StopCPUProfile()
	}
	start := time.Now()
	repeat(a.Steps)
	result.Seconds = time.Since(start).Seconds() / float64(a.Steps)
	return result, err
}

// A File is a file in a warehouse.
type File struct {
	Path string
	Size int64
}

// Files lists the files in a local warehouse whose names end with suffix.
func Files(lake peer.Lake, suffix string) (files []File, err error) {
	err = filepath.WalkDir(Folder(lake), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, suffix) {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			files = append(files, File{path, info.Size()})
		}
		return err
	})
	return files, err
}

// Folder returns the path of a local warehouse.
func Folder(lake peer.Lake) string { return strings.TrimPrefix(lake.Warehouse, "file://") }

// ListedPath names the i'th file of the table that exists only to be planned.
func ListedPath(i int) string {
	return "file:///warehouse/bench/orders/data/00000-0-" + uuid.NewMD5(uuid.Nil, []byte(strconv.Itoa(i))).String() + ".parquet"
}

// ListedRows is how many orders each of those files claims to hold.
const ListedRows = 25_000
