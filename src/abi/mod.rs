//! The C library: GCC's entry points, and the routines of both standards. It converts arguments,
//! calls the runtime, and turns errors into findings. All global state is here.
//!
//! Every exported function trusts its arguments as far as the standards let a runtime trust them.
//! That is what makes the `unsafe` calls into the runtime sound: the program answers for the host
//! memory that it names.

#[macro_use]
mod export;

mod acc_prof;
mod allocator;
mod check;
mod constructs;
mod cuda;
mod devices;
mod extensions;
mod findings;
#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzzing;
mod hooks;
mod host_fault;
mod lifecycle;
mod maps;
mod memory;
mod openacc;
mod openmp;
mod persistent;
mod program;
mod watch;
