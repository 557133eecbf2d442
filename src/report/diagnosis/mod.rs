//! The words of each finding.

use super::finding::Finding;
use super::scene::Scene;
use crate::error::ErrorKind;

pub(super) fn explain(error: &ErrorKind, scene: &Scene) -> Finding {
    Finding::new(error.code(), error.to_string(), scene.here.label(""))
}

/// The return addresses in the region that met `error`, if one did.
pub(super) fn device_stack(error: &ErrorKind) -> &[usize] {
    let fault = match error {
        ErrorKind::HostPointerOnDevice { fault, .. }
        | ErrorKind::UnattachedPointer { fault, .. }
        | ErrorKind::UninitializedPointer { fault, .. } => Some(fault),
        ErrorKind::UseAfterFree { fault, .. }
        | ErrorKind::OutOfBounds { fault, .. }
        | ErrorKind::UnsetPointer { fault }
        | ErrorKind::DeviceCrash { fault, .. } => fault.as_ref(),
        _ => None,
    };
    fault.map_or(&[], |fault| &fault.frames)
}
