package shapes

import (
	"math/rand/v2"
	"time"
)

// WideRow has 200 columns of mixed types, each with its own range of values.
type WideRow struct {
	ID int64

	Int00, Int01, Int02, Int03, Int04, Int05, Int06, Int07, Int08, Int09                     int32
	Int10, Int11, Int12, Int13, Int14, Int15, Int16, Int17, Int18, Int19                     int32
	Int20, Int21, Int22, Int23, Int24, Int25, Int26, Int27, Int28, Int29                     int32
	Int30, Int31, Int32, Int33, Int34, Int35, Int36, Int37, Int38                            int32
	Long00, Long01, Long02, Long03, Long04, Long05, Long06, Long07, Long08, Long09           int64
	Long10, Long11, Long12, Long13, Long14, Long15, Long16, Long17, Long18, Long19           int64
	Long20, Long21, Long22, Long23, Long24, Long25, Long26, Long27, Long28, Long29           int64
	Real00, Real01, Real02, Real03, Real04, Real05, Real06, Real07, Real08, Real09           float64
	Real10, Real11, Real12, Real13, Real14, Real15, Real16, Real17, Real18, Real19           float64
	Real20, Real21, Real22, Real23, Real24, Real25, Real26, Real27, Real28, Real29           float64
	Real30, Real31, Real32, Real33, Real34, Real35, Real36, Real37, Real38, Real39           float64
	Text00, Text01, Text02, Text03, Text04, Text05, Text06, Text07, Text08, Text09           string
	Text10, Text11, Text12, Text13, Text14, Text15, Text16, Text17, Text18, Text19           string
	Text20, Text21, Text22, Text23, Text24, Text25, Text26, Text27, Text28, Text29           string
	Text30, Text31, Text32, Text33, Text34, Text35, Text36, Text37, Text38, Text39           string
	Flag00, Flag01, Flag02, Flag03, Flag04, Flag05, Flag06, Flag07, Flag08, Flag09           bool
	Flag10, Flag11, Flag12, Flag13, Flag14, Flag15, Flag16, Flag17, Flag18, Flag19           bool
	At00, At01, At02, At03, At04, At05, At06, At07, At08, At09                               time.Time
	Maybe00, Maybe01, Maybe02, Maybe03, Maybe04, Maybe05, Maybe06, Maybe07, Maybe08, Maybe09 *int64
	Maybe10, Maybe11, Maybe12, Maybe13, Maybe14, Maybe15, Maybe16, Maybe17, Maybe18, Maybe19 *int64
}

// SparseRow has 50 columns, and 95% of the values beside its ID are null.
type SparseRow struct {
	ID int64

	Long00, Long01, Long02, Long03, Long04, Long05, Long06, Long07, Long08, Long09 *int64
	Long10, Long11, Long12, Long13, Long14, Long15, Long16, Long17, Long18, Long19 *int64
	Real00, Real01, Real02, Real03, Real04, Real05, Real06, Real07, Real08, Real09 *float64
	Text00, Text01, Text02, Text03, Text04, Text05, Text06, Text07, Text08, Text09 *string
	Text10, Text11, Text12, Text13, Text14                                         *string
	At00, At01, At02, At03                                                         *time.Time
}

// NestedRow is a visit to a shop: structs within structs, lists of them, and a map.
type NestedRow struct {
	ID     int64
	At     time.Time
	User   *User
	Tags   []string
	Items  []Item
	Labels map[string]string
}

// User is a part of [NestedRow].
type User struct {
	Name    string
	Age     *int32
	Address struct {
		City     string
		Lat, Lon float64
	}
}

// Item is a part of [NestedRow].
type Item struct {
	Product  string
	Quantity int32
	Prices   []float64
}

// LongRow is a document of 100 bytes to 256 KiB, about 4 KiB on average.
type LongRow struct {
	ID    int64
	Title string
	Body  string
}

// FlightRow is a row of the US flights that the benchmark reads from a file, numbered.
type FlightRow struct {
	ID                  int64
	Date                *time.Time `iceberg:",timestamp"`
	Delay, Distance     *int64
	Origin, Destination *string
}

func wideRow(r *rand.Rand, id int64) WideRow {
	row := WideRow{ID: id}
	fill(r, &row, id, 0.8)
	return row
}

func sparseRow(r *rand.Rand, id int64) SparseRow {
	row := SparseRow{ID: id}
	fill(r, &row, id, 0.05)
	return row
}

func nestedRow(r *rand.Rand, id int64) NestedRow {
	// Items is never nil: PyIceberg writes a null list of structs as an empty one.
	row := NestedRow{ID: id, At: timeOf(r, id), Items: []Item{}, Labels: map[string]string{}}
	if r.IntN(10) > 0 {
		row.User = &User{Name: word(r) + " " + word(r)}
		row.User.Address.City, row.User.Address.Lat, row.User.Address.Lon = words()[r.IntN(300)], r.Float64()*90, r.Float64()*180
		if r.IntN(4) > 0 {
			row.User.Age = new(18 + r.Int32N(70))
		}
	}
	for range r.IntN(6) {
		row.Tags = append(row.Tags, words()[r.IntN(50)])
	}
	for range r.IntN(5) {
		item := Item{Product: word(r), Quantity: 1 + r.Int32N(9)}
		for range r.IntN(4) {
			item.Prices = append(item.Prices, float64(r.IntN(10_000))/100)
		}
		row.Items = append(row.Items, item)
	}
	for range r.IntN(4) {
		row.Labels[words()[r.IntN(12)]] = word(r)
	}
	return row
}

func longRow(r *rand.Rand, id int64) LongRow {
	bytes := 100 + r.IntN(7_500)
	if r.IntN(500) == 0 {
		bytes = r.IntN(256 << 10)
	}
	return LongRow{ID: id, Title: prose(r, 50), Body: prose(r, bytes)}
}
