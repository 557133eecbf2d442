//! Advice for programs that call the Rust API or the persistent-buffer functions.

use crate::code::Code;
use crate::construct::Model;
use crate::error::ErrorKind;
use crate::report::Fix;

pub(super) fn advice(error: &ErrorKind, model: Model) -> Option<Fix> {
    let is_persistent = model == Model::Persistent;
    let advice = match error.code() {
        Code::NotPresent if is_persistent => {
            "allocate the buffer in an earlier offload, and do not free it until its last use"
        }
        Code::NotPresent => "map the data first, and keep it mapped until its last use",
        Code::PartlyPresent => {
            "a block cannot grow once it is mapped, so map all of it the first time"
        }
        Code::UnsetPointer => {
            "name the pointer in each offload, with a length of zero if nothing should move, or make it a static"
        }
        Code::HostPointerOnDevice => {
            "name the data among the region's arguments, so that it is mapped"
        }
        Code::UnattachedPointer => {
            "map the pointer's target, and attach the pointer once both are present"
        }
        Code::PointerChanged | Code::PointerRetargeted => {
            "detach the pointer before it changes, and attach it afterwards"
        }
        Code::UseAfterFree => "release the memory only after its last use",
        Code::FreedWhileMapped | Code::AddressReused => {
            "release the device's copy before the host's memory is freed"
        }
        Code::MissingWait => "wait for the queued work first",
        Code::OutOfMemory => "release data that is no longer needed, or work on it in parts",
        _ => return None,
    };
    Some(advice.into())
}
