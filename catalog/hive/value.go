package hive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"
)

// A record is a Thrift struct, by field ID. It keeps every field that it was read
// with, so that writing a table back loses nothing that a newer metastore added.
type record map[int16]value

// A value is any Thrift value. An absent one reads as empty.
type value struct {
	kind      thrift.TType
	number    int64
	real      float64
	text      string
	fields    record
	key, elem thrift.TType // of a map; elem also of a list or set
	items     []value      // in a map, keys and values take turns
}

func text(s string) value { return value{kind: thrift.STRING, text: s} }
func i32(n int64) value   { return value{kind: thrift.I32, number: n} }
func i64(n int64) value   { return value{kind: thrift.I64, number: n} }

var no = value{kind: thrift.BOOL}

func (r record) value() value { return value{kind: thrift.STRUCT, fields: r} }

func list(elem thrift.TType, items ...value) value {
	return value{kind: thrift.LIST, elem: elem, items: items}
}

func textMap(m map[string]string) value {
	v := value{kind: thrift.MAP, key: thrift.STRING, elem: thrift.STRING}
	for key, item := range m {
		v.items = append(v.items, text(key), text(item))
	}
	return v
}

func (v value) textMap() map[string]string {
	m := map[string]string{}
	for pair := range slices.Chunk(v.items, 2) {
		m[pair[0].text] = pair[len(pair)-1].text
	}
	return m
}

// with returns a struct that has these fields, and v's others.
func (v value) with(fields record) value {
	merged := record{}
	maps.Copy(merged, v.fields)
	maps.Copy(merged, fields)
	return merged.value()
}

// write leaves errors to the caller's flush: a buffered connection repeats its first.
// The binary protocol marks the end of nothing but a struct.
func (v value) write(ctx context.Context, p *thrift.TBinaryProtocol) {
	switch v.kind {
	case thrift.BOOL, thrift.BYTE:
		_ = p.WriteByte(ctx, int8(v.number))
	case thrift.I16:
		_ = p.WriteI16(ctx, int16(v.number))
	case thrift.I32:
		_ = p.WriteI32(ctx, int32(v.number))
	case thrift.I64:
		_ = p.WriteI64(ctx, v.number)
	case thrift.DOUBLE:
		_ = p.WriteDouble(ctx, v.real)
	case thrift.STRING:
		_ = p.WriteString(ctx, v.text)
	case thrift.LIST, thrift.SET:
		_ = p.WriteListBegin(ctx, v.elem, len(v.items))
	case thrift.MAP:
		_ = p.WriteMapBegin(ctx, v.key, v.elem, len(v.items)/2)
	case thrift.STRUCT:
		for _, id := range slices.Sorted(maps.Keys(v.fields)) {
			_ = p.WriteFieldBegin(ctx, "", v.fields[id].kind, id)
			v.fields[id].write(ctx, p)
		}
		_ = p.WriteFieldStop(ctx)
	}
	for _, item := range v.items {
		item.write(ctx, p)
	}
}

func readValue(ctx context.Context, p *thrift.TBinaryProtocol, kind thrift.TType, depth int) (v value, err error) {
	if depth > thrift.DEFAULT_RECURSION_DEPTH {
		return v, errors.New("the reply is nested too deeply")
	}
	v.kind = kind
	var size int
	switch kind {
	case thrift.BOOL, thrift.BYTE:
		v.number, err = widen(p.ReadByte(ctx))
	case thrift.I16:
		v.number, err = widen(p.ReadI16(ctx))
	case thrift.I32:
		v.number, err = widen(p.ReadI32(ctx))
	case thrift.I64:
		v.number, err = p.ReadI64(ctx)
	case thrift.DOUBLE:
		v.real, err = p.ReadDouble(ctx)
	case thrift.STRING:
		v.text, err = p.ReadString(ctx)
	case thrift.LIST, thrift.SET:
		v.elem, size, err = p.ReadListBegin(ctx)
	case thrift.MAP:
		v.key, v.elem, size, err = p.ReadMapBegin(ctx)
		size *= 2
	case thrift.STRUCT:
		v.fields, err = readRecord(ctx, p, depth)
	default:
		err = fmt.Errorf("the reply has a value of unknown type %d", kind)
	}
	for i := 0; i < size && err == nil; i++ {
		itemKind := v.elem
		if kind == thrift.MAP && i%2 == 0 {
			itemKind = v.key
		}
		var item value
		item, err = readValue(ctx, p, itemKind, depth+1)
		v.items = append(v.items, item)
	}
	return v, err
}

func readRecord(ctx context.Context, p *thrift.TBinaryProtocol, depth int) (record, error) {
	r := record{}
	for {
		_, kind, id, err := p.ReadFieldBegin(ctx)
		if err != nil || kind == thrift.STOP {
			return r, err
		}
		if r[id], err = readValue(ctx, p, kind, depth+1); err != nil {
			return nil, err
		}
	}
}

func widen[T int8 | int16 | int32](n T, err error) (int64, error) { return int64(n), err }
