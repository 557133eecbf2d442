//! A region that stopped without an address to show for it.

use super::Stop;
use super::unattached::Stray;
use crate::code::Code;
use crate::error::{ErrorKind, Fault, StrayPointer};
use crate::report::{Finding, Fix, Scene, Spot, Subject, Verb};
use crate::snapshot::BlockInfo;

const SHOWN_SUSPECTS: usize = 3;

pub(super) fn stopped(
    scene: &Scene,
    error: &ErrorKind,
    fault: Option<&Fault>,
    suspects: &[StrayPointer],
) -> Finding {
    let stop = Stop::new(scene, fault);
    let label = if stop.context.is_some() { "stops here" } else { "in this region" };
    let finding = Finding::new(error.code(), error.to_string(), stop.spot.label(label))
        .within(stop.context.clone());
    let finding = suspects.iter().take(SHOWN_SUSPECTS).fold(finding, |finding, suspect| {
        let stray = Stray::new(scene, &stop, suspect);
        (stray.explain(finding))
            .note(format!("the region can reach {}, which holds a host address", stray.pointer))
            .fix(stray.fix())
    });
    if fault.is_some_and(|fault| fault.frames.is_empty()) && error.code() == Code::DeviceCrash {
        return finding.fix(
            "run it on the emulated device, without `--device cuda`, to see the line and the cause",
        );
    }
    finding
}

pub(super) fn unwritten_pointer(scene: &Scene, fault: &Fault, suspects: &[BlockInfo]) -> Finding {
    let stop = Stop::new(scene, Some(fault));
    let mut suspects: Vec<_> = (suspects.iter())
        .map(|block| (scene.data(block.host, block.mapped_at), Spot::at(block.mapped_at)))
        .collect();
    let holds_pointers = |data: &Subject| data.name.as_ref().is_none_or(|name| !name.is_plain);
    suspects.retain(|(data, _)| holds_pointers(data));
    let message = "device code followed a pointer that was never given a value on the device";
    let label = stop.spot.label("follows an uninitialised pointer");
    let finding =
        Finding::new(Code::UninitializedRead, message, label).within(stop.context.clone());
    let finding = suspects.iter().take(SHOWN_SUSPECTS).fold(finding, |finding, (data, map)| {
        finding.cause(
            format!("{data} was created on the device without a copy"),
            map.naming(data).label("leaves it undefined"),
        )
    });
    let edits = match &suspects[..] {
        [(data, map)] => map.item(data).map(|item| {
            let copies_out = item.clause == "copyout" || item.modifiers.contains("from");
            let verb = if copies_out { Verb::Copy } else { Verb::CopyIn };
            map.move_item(item, &scene.dialect_at(map).clause(verb, &item.text))
        }),
        _ => None,
    };
    let advice = "copy the data in, and then map what its pointers point to through them";
    finding.fix(Fix::new(advice, edits.unwrap_or_default()).sketched())
}
