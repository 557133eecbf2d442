//! OpenMP's device directives and routines. Everything else stays with libgomp.

mod directives;
mod memory;
pub(super) mod selection;
mod task;
