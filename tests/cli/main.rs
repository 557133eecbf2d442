//! The `offmap` command, as a user meets it.

#[path = "../support/mod.rs"]
#[macro_use]
mod support;

mod options;
