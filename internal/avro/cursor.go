package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
)

var errShort = errors.New("the data ends in the middle of a value")

// Cursor reads values from Avro's binary encoding. After the first fault every
// read returns a zero value, so a caller checks Err once per record.
type Cursor struct {
	data []byte
	pos  int
	err  error
}

// NewCursor returns a cursor at the start of data.
func NewCursor(data []byte) *Cursor { return &Cursor{data: data} }

// Err returns the first fault.
func (c *Cursor) Err() error { return c.err }

// Fail records a fault, unless there is an earlier one, and ends the input.
func (c *Cursor) Fail(err error) {
	if c.err == nil {
		c.err = err
	}
	c.pos = len(c.data)
}

func (c *Cursor) remaining() int { return len(c.data) - c.pos }

// Long reads an int or a long.
func (c *Cursor) Long() int64 {
	if pos := c.pos; pos < len(c.data) && c.data[pos] < 0x80 {
		c.pos++
		b := int64(c.data[pos])
		return b>>1 ^ -(b & 1)
	}
	n, width := binary.Varint(c.data[c.pos:])
	if width <= 0 {
		c.Fail(errors.New("a number is cut short or too long"))
		return 0
	}
	c.pos += width
	return n
}

// Fixed reads n bytes. The result aliases the input, and is nil after a fault.
func (c *Cursor) Fixed(n int64) []byte {
	if uint64(n) > uint64(c.remaining()) {
		c.Fail(errShort)
		return nil
	}
	start := c.pos
	c.pos += int(n)
	return c.data[start:c.pos:c.pos]
}

// Bytes reads a string or a bytes value. The result aliases the input.
func (c *Cursor) Bytes() []byte { return c.Fixed(c.Long()) }

// Bool reads a boolean.
func (c *Cursor) Bool() bool {
	b := c.Fixed(1)
	return b != nil && b[0] != 0
}

// Branch returns the type of the next value, which is declared as t: for a
// union it reads which branch follows. It returns nil if the value is null.
func (c *Cursor) Branch(t *Type) *Type {
	if t.Kind == Union {
		i := c.Long()
		if uint64(i) >= uint64(len(t.Branches)) {
			c.Fail(fmt.Errorf("a union has no branch %d", i))
			return nil
		}
		t = t.Branches[i]
	}
	if t.Kind == Null {
		return nil
	}
	return t
}

// Items returns how many items of an array or map follow. Once they are read,
// call it again; zero ends the array.
func (c *Cursor) Items() int {
	n := c.Long()
	if n < 0 {
		n = -n
		c.Long() // their size in bytes
	}
	if uint64(n) > uint64(c.remaining()) {
		c.Fail(fmt.Errorf("%d items cannot fit in the %d bytes that remain", n, c.remaining()))
		return 0
	}
	return int(n)
}

// SkipLongs passes over n ints or longs, eight bytes at a time.
func (c *Cursor) SkipLongs(n int) {
	data, pos := c.data, c.pos
	for n > 0 && pos+8 <= len(data) {
		ends := ^binary.LittleEndian.Uint64(data[pos:]) & 0x8080808080808080
		if count := bits.OnesCount64(ends); count < n {
			n -= count
			pos += 8
			continue
		}
		for ; n > 1; n-- {
			ends &= ends - 1
		}
		c.pos = pos + bits.TrailingZeros64(ends)/8 + 1
		return
	}
	for c.pos = pos; n > 0 && c.err == nil; n-- {
		c.Long()
	}
}

// SkipKeyedBytes passes over n pairs of an int and a bytes value.
func (c *Cursor) SkipKeyedBytes(n int) {
	data, pos := c.data, c.pos
	for ; n > 0 && c.err == nil; n-- {
		// Nearly always, the key and the length take one byte each.
		if pos+66 <= len(data) && data[pos] < 0x80 && data[pos+1]&0x81 == 0 {
			pos += 2 + int(data[pos+1]>>1)
			continue
		}
		c.pos = pos
		c.Long()
		c.Bytes()
		pos = c.pos
	}
	c.pos = pos
}

// Skip passes over one value of type t.
func (c *Cursor) Skip(t *Type) {
	switch t.Kind {
	case Null:
	case Boolean:
		c.Fixed(1)
	case Int, Long, Enum:
		c.Long()
	case Float:
		c.Fixed(4)
	case Double:
		c.Fixed(8)
	case Bytes, String:
		c.Bytes()
	case Fixed:
		c.Fixed(int64(t.Size))
	case Union:
		if branch := c.Branch(t); branch != nil {
			c.Skip(branch)
		}
	case Record:
		for _, field := range t.Fields {
			c.Skip(field.Type)
		}
	case Array, Map:
		for n := c.Items(); n > 0; n = c.Items() {
			for ; n > 0 && c.err == nil; n-- {
				if t.Kind == Map {
					c.Bytes()
				}
				c.Skip(t.Items)
			}
		}
	}
}
