// Package internal is the overview of the packages beneath it, which are the
// machinery of the poolcheck analyzer. It has no code.
//
// # Terms
//
// A pooled value is what a Get returns. A site is a call that gets or puts one,
// itself or through a helper.
//
// A value owns the memory that its next user will write over: its own fields,
// and what its kept fields refer to. A field is kept if its package empties it
// for reuse, or never replaces it, unless every Get does.
// Other fields only borrow what they refer to.
//
// A view of a value shares memory that the value owns, as buf.Bytes() does.
//
// A release ends a function's right to a value: a Put, the Release of a lease,
// or the Reset of a slab. After it, the value and its views are gone. A summary
// calls the release of something that the caller can name a free.
//
// A value outlives a call if other code can reach it after the return. It
// escapes if it outlives the call although it is gone.
//
// An edit is a change to something that a value reaches. It fills the value if
// it adds to the old content, and resets it if it drops that content.
//
// A path, in package access, leads from a value to something that it reaches. A
// path through a function, in package flow, is one way that control can go.
//
// # Layers
//
// The analyzer works on SSA form. Each package imports only those above it here.
//
//	names    every guess that is made from a name
//	access   paths from one value to another
//	code     small questions about types and instructions
//	fields   whose memory each field refers to, also for basin test
//	summary  what a function may do, whichever way control flows
//	flow     what happens on each path through a function, as events
//	check    the table of checks, which turn summaries and events into findings
//
// # Doubt
//
// Code that the analysis cannot follow causes no finding, and excuses none: a
// call of an unknown function is not taken for a reset, nor is a function that
// does too much to summarize.
package internal
