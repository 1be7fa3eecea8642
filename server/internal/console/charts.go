package console

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lakekit/lakekit/table"
)

// A chart is drawn in a box of this size, which the style sheet stretches.
const (
	chartWidth  = 1000
	chartHeight = 100
	mostColumns = 120
)

// percent returns the length of a bar. One that is not zero can be seen.
func percent(part, whole int64) float64 {
	if part <= 0 || whole <= 0 {
		return 0
	}
	return max(float64(int(1000*float64(part)/float64(whole)))/10, 0.6)
}

// A growthChart shows main's rows over time, as steps.
type growthChart struct {
	Line     string // a path
	Most     int64
	From, To time.Time
}

// growth returns nil unless main has two states whose rows are known.
func (s *subject) growth(ctx context.Context) (*growthChart, error) {
	states, err := s.handle.Timeline(ctx)
	states = slices.DeleteFunc(states, func(e table.Event) bool { return e.TotalRows < 0 })
	if err != nil || len(states) < 2 {
		return nil, err
	}
	slices.Reverse(states)
	chart := &growthChart{From: states[0].Time, To: states[len(states)-1].Time, Most: 1}
	for _, e := range states {
		chart.Most = max(chart.Most, e.TotalRows)
	}
	span := float64(max(chart.To.Sub(chart.From), 1))
	var line strings.Builder
	fmt.Fprintf(&line, "M0 %d", chartHeight)
	lastX, lastY := 0, chartHeight
	for _, e := range states {
		x := int(chartWidth * 0.98 * float64(e.Time.Sub(chart.From)) / span) // the last step needs a tread
		y := chartHeight - int(chartHeight*float64(e.TotalRows)/float64(chart.Most))
		if y != lastY {
			lastX, lastY = max(x, lastX), y
			fmt.Fprintf(&line, "H%dV%d", lastX, y)
		}
	}
	chart.Line = fmt.Sprintf("%sH%d", &line, chartWidth)
	return chart, nil
}

// A partitionChart shows the sizes of partitions, in their order.
type partitionChart struct {
	Columns     []column
	Most        int64
	First, Last string
	// Each column is the largest of so many partitions, so that skew shows.
	Group int64
}

type column struct {
	X, Y, Width, Height float64
	Partition           string
	Bytes               int64
}

func chartPartitions(all []table.PartitionInfo) *partitionChart {
	if len(all) < 2 {
		return nil
	}
	group := (len(all) + mostColumns - 1) / mostColumns
	chart := &partitionChart{First: all[0].Partition.String(), Last: all[len(all)-1].Partition.String(), Group: int64(group)}
	for some := range slices.Chunk(all, group) {
		largest := slices.MinFunc(some, largestFirst)
		chart.Columns = append(chart.Columns, column{Partition: largest.Partition.String(), Bytes: largest.Bytes})
		chart.Most = max(chart.Most, largest.Bytes)
	}
	pitch := chartWidth / float64(len(chart.Columns))
	for i := range chart.Columns {
		c := &chart.Columns[i]
		c.X, c.Width, c.Height = (float64(i)+0.1)*pitch, 0.8*pitch, percent(c.Bytes, chart.Most)
		c.Y = chartHeight - c.Height
	}
	return chart
}
