// Package lex splits the small languages that users type (filters, schemas,
// partition specs and sort orders) into tokens.
//
// The first error sticks: after it every token is the end of input and nothing
// is accepted, so a parser can run straight through and ask [Tokens.End] once.
package lex
