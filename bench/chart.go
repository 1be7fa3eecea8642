package main

import (
	"fmt"
	"html"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// A bar is a row's ratio to the peer whose target it is nearest to missing.
type bar struct {
	row, peer     string
	ratio, target float64
	holds         bool
}

var printedRatio = regexp.MustCompile(`([\d.]+)x ([^;]+) \(([\d.]+)x\)`)

// barOf finds none for a row that compares lakekit only with itself.
func barOf(r printedRow) (b bar, found bool) {
	for _, m := range printedRatio.FindAllStringSubmatch(r.ratios(), -1) {
		ratio, _ := strconv.ParseFloat(m[1], 64) // we printed them
		target, _ := strconv.ParseFloat(m[3], 64)
		if peer := engine(m[2]); peer != ownAppend && peer != undeleted && (!found || ratio/target < b.ratio/b.target) {
			b, found = bar{r.name(), m[2], ratio, target, strings.HasPrefix(r.verdict(), "yes")}, true
		}
	}
	return b, found
}

// The chart's measures, in pixels. Its scale is logarithmic, and longer bars are cut off.
const (
	chartWidth, chartTop, lineHeight = 860, 62, 17
	evenX, perDoubling               = 260, 70
	leastRatio, mostRatio            = 0.5, 64
)

func xOf(ratio float64) float64 {
	return evenX + perDoubling*math.Log2(min(max(ratio, leastRatio), mostRatio))
}

func chart(rows []printedRow) string {
	var bars []bar
	for _, r := range rows {
		if b, found := barOf(r); found {
			bars = append(bars, b)
		}
	}
	var svg strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	bottom := chartTop + lineHeight*len(bars)
	draw(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12" fill="#1c2733">`, chartWidth, bottom+12)
	draw(`<rect width="100%%" height="100%%" fill="#fff"/>`)
	draw(`<text x="12" y="24" font-size="14">Times as fast as the peer. A black mark is the target, and a red bar misses it.</text>`)
	for ratio := leastRatio; ratio <= mostRatio; ratio *= 2 {
		draw(`<path d="M%.0f %dV%d" stroke="#d9dee4"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle">%gx</text>`, xOf(ratio), chartTop-4, bottom, chartTop-10, ratio)
	}
	for i, b := range bars {
		y, colour := chartTop+lineHeight*i, "#3b9ad0"
		if !b.holds {
			colour = "#d1453b"
		}
		draw(`<text x="%.0f" y="%d" text-anchor="end">%s</text>`, xOf(leastRatio)-10, y+11, html.EscapeString(b.row))
		draw(`<path d="M%d %dH%.0f" stroke="%s" stroke-width="11"/>`, evenX, y+7, xOf(b.ratio), colour)
		draw(`<path d="M%.0f %dv15" stroke="#000" stroke-width="2"/>`, xOf(b.target), y)
		draw(`<text x="%.0f" y="%d">%.1fx %s</text>`, xOf(max(b.ratio, b.target, 1))+6, y+11, b.ratio, html.EscapeString(b.peer))
	}
	draw(`</svg>`)
	return svg.String()
}
