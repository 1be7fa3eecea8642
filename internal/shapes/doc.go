// Package shapes generates rows unlike the orders on which lakekit is tuned: very wide, nested, long or mostly null.
// They show whether its speed holds elsewhere. Every shape begins with a required column "id" that counts from 0,
// and a seed always gives the same rows.
package shapes
