//! A section that runs out of its allocation on the host.

use crate::address::{HostAddr, HostRange};
use crate::code::Code;
use crate::report::{Bytes, Finding, Fix, Scene, Subject};
use crate::source::without_sizeof;

pub(super) fn mapped(scene: &Scene, range: HostRange, end: HostAddr) -> Finding {
    let data = name(scene, range);
    let message = format!("{data} runs past the end of its allocation on the host");
    finding(scene, Code::SectionTooLong, message, &data, range, end)
}

pub(super) fn copied_back(scene: &Scene, range: HostRange, end: HostAddr) -> Finding {
    let data = name(scene, range);
    let message = format!("copying {data} back would overwrite what follows it on the host");
    finding(scene, Code::OutOfBounds, message, &data, range, end)
}

fn name(scene: &Scene, range: HostRange) -> Subject {
    scene.data(range, scene.construct.site)
}

fn finding(
    scene: &Scene,
    code: Code,
    message: String,
    data: &Subject,
    range: HostRange,
    end: HostAddr,
) -> Finding {
    let room = Bytes(end.offset_from(range.start()));
    let label = format!("takes {}, where there is room for at most {room}", Bytes(range.len()));
    Finding::new(code, message, scene.here.naming(data).label(label))
        .given(scene.alias(range, data), Finding::note)
        .fix(shorten(scene, data).unwrap_or_else(|| {
            "check the length against that of the allocation, here and in the callers".into()
        }))
}

/// For a C section, whose two usual mistakes show in its text.
fn shorten(scene: &Scene, data: &Subject) -> Option<Fix> {
    let item = scene.here.item(data)?;
    let bounds = item.text.strip_prefix(&item.path)?.strip_prefix('[')?.strip_suffix(']')?;
    let (first, length) = bounds.split_once(':').filter(|_| !bounds.contains("]["))?;
    let (advice, length) = if let Some(count) = without_sizeof(length) {
        ("a section's length counts elements, not bytes", count.to_owned())
    } else if !["", "0"].contains(&first) {
        let first = if first.contains(['+', '-']) { &format!("({first})") } else { first };
        ("a section is `[first:count]`, not `[first:end]`", format!("{length}-{first}"))
    } else {
        let count = scene.count(&item.path, &scene.here).filter(|count| count != length)?;
        ("map no more than was allocated", count)
    };
    let section = format!("{}[{first}:{length}]", item.path);
    Some(Fix::new(advice, scene.here.replace_item(item, &section)))
}
