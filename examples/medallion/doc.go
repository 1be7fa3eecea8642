// Package medallion tests the example's script, with a lakectl built from this module.
package medallion
