package access

import (
	"context"
	"slices"
	"strings"
)

// Everything stands for all namespaces in a principal's rights.
const Everything = "*"

// A Principal is who a request is from. A right to a namespace covers those below
// it. The zero Principal may do nothing.
type Principal struct {
	Name string
	// Read and Write are namespaces, with dots between their levels. Writing includes reading.
	Read, Write []string
}

// Anonymous is everybody, on a server that has no tokens.
func Anonymous() Principal { return Principal{Name: "anonymous", Write: []string{Everything}} }

// CanWrite reports whether p may change a namespace and what it holds.
func (p Principal) CanWrite(namespace string) bool { return covers(p.Write, namespace) }

// CanRead reports whether p may read what a namespace holds.
func (p Principal) CanRead(namespace string) bool {
	return covers(p.Read, namespace) || covers(p.Write, namespace)
}

// CanSee reports whether a namespace belongs in p's lists: p may read it, or one below it.
func (p Principal) CanSee(namespace string) bool {
	below := func(granted string) bool { return namespace == "" || within(granted, namespace) }
	return p.CanRead(namespace) || slices.ContainsFunc(p.Read, below) || slices.ContainsFunc(p.Write, below)
}

func covers(granted []string, namespace string) bool {
	return slices.ContainsFunc(granted, func(outer string) bool { return outer == Everything || within(namespace, outer) })
}

func within(namespace, outer string) bool {
	rest, found := strings.CutPrefix(namespace, outer)
	return found && (rest == "" || rest[0] == '.')
}

type callerKey struct{}

type caller struct {
	Principal
	log *Log
}

// With returns the context of a request from p. The log may be nil.
func With(ctx context.Context, p Principal, log *Log) context.Context {
	return context.WithValue(ctx, callerKey{}, caller{p, log})
}

// From returns who a request is from. Without [With], that is nobody, who may do nothing.
func From(ctx context.Context) Principal { return callerOf(ctx).Principal }

func callerOf(ctx context.Context) caller {
	c, _ := ctx.Value(callerKey{}).(caller)
	return c
}
