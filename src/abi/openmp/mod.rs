//! OpenMP's device directives and routines. Everything else stays with libgomp.

mod directives;
mod memory;
mod selection;
mod task;
