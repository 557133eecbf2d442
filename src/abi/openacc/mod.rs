//! OpenACC's directives and routines.

mod data;
mod directives;
mod fortran;
mod memory;
pub(super) mod queues;
pub(super) mod selection;
