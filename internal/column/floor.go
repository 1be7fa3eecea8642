package column

// FloorDiv divides and rounds down, so that times before 1970 fall in the right period. The
// divisor must be positive. It is inlined, so a constant one costs a multiplication.
func FloorDiv(n, divisor int64) int64 { return n/divisor + n%divisor>>63 }
