//! What `--check` adds to a build.
//!
//! GCC's ThreadSanitizer pass calls a hook for every load and store, and our library supplies the
//! hooks. Given to the driver, its flag would link libtsan too, so a specs file hands it to the
//! compiler proper alone. The same file adds our library to every link, ahead of libgomp.

use std::ffi::OsString;

use super::Failure;
use super::cache::{Cache, LIBRARY_NAME};

const COMPILER_FLAGS: &str =
    "-fsanitize=thread --param=tsan-instrument-func-entry-exit=0 -Wno-tsan";

/// The flags for the compiler driver.
pub(super) fn flags(cache: &Cache) -> Result<Vec<OsString>, Failure> {
    let folder = cache.folder().display();
    let link =
        format!("--push-state --no-as-needed {folder}/{LIBRARY_NAME} --pop-state -rpath {folder}");
    let specs = format!("*cc1_options:\n+ {COMPILER_FLAGS}\n\n*link:\n+ %{{!r:{link}}}\n\n");
    let name = format!("check-{:x}.specs", twox_hash::XxHash3_64::oneshot(specs.as_bytes()));
    let path = cache
        .store(&name, specs.as_bytes())
        .map_err(|error| Failure::io("write to", cache.folder(), error))?;
    Ok(vec![format!("-specs={}", path.display()).into()])
}
