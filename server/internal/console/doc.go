// Package console shows a catalog's tables to people, as web pages. It changes nothing.
//
// Each page is a function from a request to a view, and a template of the same name.
// There is no script: a page's whole state is in its query, where any name is safe,
// even "..". Charts are inline SVG, sized by attributes, since the
// Content-Security-Policy allows no inline style.
//
// Templates pass whatever came from a table through text, which hides secrets, or for
// names and rows through verbatim. Both spell out the characters that a browser would
// hide or obey.
//
// A request sees the namespaces that its principal may read. To it, any other table
// does not exist.
package console
