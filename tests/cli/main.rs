//! The `offmap` command, as a user meets it.

#[path = "../support/mod.rs"]
#[macro_use]
mod support;

mod builds;
mod cache;
mod cc;
mod examples;
mod install;
mod options;
mod run;
