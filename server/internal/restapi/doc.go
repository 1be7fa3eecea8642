// Package restapi serves Iceberg's REST catalog API.
//
// Every route asks [access.From] what its caller may do, and every location that a
// client sends passes [api.admit]. Errors have the types and texts of Iceberg's Java
// server, since clients tell them apart by those.
package restapi
