//! Device addresses in the wrong hands, or used outside their allocation's life or bounds.

use super::Stop;
use crate::address::{DeviceAddr, DeviceRange, HostAddr, HostRange};
use crate::code::Code;
use crate::construct::{ConstructKind, Site};
use crate::error::Fault;
use crate::report::{Bytes, Finding, Fix, Scene, Spot, Subject, Verb};
use crate::snapshot::{AllocationInfo, PointerInfo, PointerState};
use crate::source::Name;

/// The host's pointer that holds `address`, or an earlier one in the same allocation.
fn holder(
    scene: &Scene,
    address: DeviceAddr,
    allocation: Option<AllocationInfo>,
    spot: &Spot,
) -> Subject {
    let as_host = |address: DeviceAddr| HostAddr::new(address.get());
    let extent = allocation.map(|it| HostRange::new(as_host(it.device.start()), it.device.len()));
    scene.element(as_host(address), extent, spot).base("a pointer")
}

pub(super) fn invalid_free(
    scene: &Scene,
    address: DeviceAddr,
    reason: &str,
    allocation: Option<AllocationInfo>,
) -> Finding {
    let pointer = holder(scene, address, allocation, &scene.here).or("this address");
    let message = format!("{pointer} cannot be freed: {reason}");
    let (allocate, free) =
        scene.dialect.pick(("acc_malloc", "acc_free"), ("omp_target_alloc", "omp_target_free"));
    let advice = match scene.construct.kind {
        ConstructKind::HostCode => format!("give what `{allocate}` returned to `{free}`"),
        _ => format!(
            "free only what `{allocate}` returned, once, and after any mapping onto it has ended"
        ),
    };
    Finding::new(Code::InvalidFree, message, scene.here.naming(&pointer).label(""))
        .given(allocation, |finding, allocation| finding.history(scene, &allocation))
        .fix(advice)
}

pub(super) fn mapped_onto_freed(
    scene: &Scene,
    range: HostRange,
    allocation: &AllocationInfo,
) -> Finding {
    let data = scene.data(range, scene.construct.site);
    let message = format!("{data} is mapped onto device memory that was freed");
    Finding::new(Code::MappedOntoFreed, message, scene.here.naming(&data).label(""))
        .history(scene, allocation)
        .note("offmap gives it new memory, but on a GPU it shares the old with later allocations")
        .fix("free the device memory only after the last mapping onto it has ended")
}

pub(super) fn mapped_again(
    scene: &Scene,
    address: DeviceAddr,
    allocation: Option<AllocationInfo>,
    exposed_at: Option<Site>,
) -> Finding {
    let Scene { here, dialect, .. } = scene;
    let pointer = holder(scene, address, allocation, here);
    let message = format!("{pointer} holds a device address, which cannot be mapped again");
    let label = here.naming(&pointer).label("takes it for host data");
    let clause = dialect.clause(Verb::DevicePointer, pointer.path().unwrap_or("..."));
    let item =
        here.item(&pointer).filter(|_| here.directive.as_ref().is_some_and(|it| it.is_compute()));
    let fix = match item {
        Some(item) => Fix::new(
            "tell the region that the address is the device's",
            here.move_item(item, &clause),
        ),
        None => {
            format!("leave it out of data clauses, and pass it to regions with `{clause}`").into()
        }
    };
    Finding::new(Code::DeviceAddressMapped, message, label)
        .origin(scene, allocation, exposed_at)
        .fix(fix)
}

impl Finding {
    /// Where the program got a device address from.
    pub(super) fn origin(
        self,
        scene: &Scene,
        allocation: Option<AllocationInfo>,
        exposed_at: Option<Site>,
    ) -> Self {
        match exposed_at {
            Some(site) => self.cause(
                "the address comes from this region, which is still open",
                Spot::at(site).label("gives device addresses to the code inside it"),
            ),
            None => {
                self.given(allocation, |finding, allocation| finding.history(scene, &allocation))
            }
        }
    }
}

pub(super) fn followed_on_host(
    scene: &Scene,
    address: DeviceAddr,
    allocation: Option<AllocationInfo>,
    exposed_at: Option<Site>,
) -> Finding {
    let pointer = holder(scene, address, allocation, &scene.here);
    if let Some(routine) = scene.construct.routine {
        let message = format!("`{routine}` is told that {pointer} is on the host, but it is not");
        let label = scene.here.naming(&pointer).label("holds a device address");
        return (Finding::new(Code::DevicePointerOnHost, message, label))
            .origin(scene, allocation, exposed_at)
            .fix("check the order of the arguments: the destination comes before the source");
    }
    let original = allocation.and_then(|it| Some(scene.data(it.host_range()?, it.allocated_at)));
    let message = match (&pointer.name, &original) {
        (Some(_), _) => format!("host code followed {pointer}, which holds a device address"),
        (None, Some(data)) => {
            format!("host code followed the address of the device copy of {data}")
        }
        (None, None) => "host code followed a device address".to_owned(),
    };
    let label = scene.here.naming(&pointer).label("the host cannot reach device memory");
    let exposed_at = exposed_at.filter(|_| original.is_some());
    let advice = match original {
        Some(_) => {
            "use the host's own copy of the data, after an update has brought it back".to_owned()
        }
        None => {
            let copy = scene
                .dialect
                .pick("acc_memcpy_from_device` or `acc_memcpy_to_device", "omp_target_memcpy");
            format!("go through a host buffer, with `{copy}`, or do this work in a region")
        }
    };
    let is_in_library = scene.here.frames.first().is_none_or(|frame| frame.line.is_none());
    let allowance = (is_in_library || exposed_at.is_some()).then_some(
        "if this is a GPU-aware MPI, or another library that takes device addresses, run with \
         `--allow device-pointer-on-host`",
    );
    (Finding::new(Code::DevicePointerOnHost, message, label).origin(scene, allocation, exposed_at))
        .fix(advice)
        .given(allowance, Finding::fix)
}

pub(super) fn copied_back(scene: &Scene, info: &PointerInfo, copy: Site) -> Finding {
    let (attach, copy) = (Spot::at(info.attached_at), Spot::at(copy));
    let pointer = scene.element(info.slot, None, &attach).or("a pointer");
    let message = format!("host code followed {pointer}, which holds a device address");
    let label = scene.here.naming(&pointer).label("the host cannot reach device memory");
    let parent =
        pointer.path().zip(copy.directive.as_ref()).and_then(|(path, it)| it.parent_of(path));
    let dialect = scene.dialect_at(&copy);
    let edits = pointer.path().filter(|_| parent.is_some() && !copy.is_region()).map(|path| {
        let stays = copy.directive.as_ref().is_some_and(|directive| directive.has("update"));
        let again = copy.insert_after(&dialect.directive(Verb::Attach, path)).filter(|_| stays);
        copy.insert_before(&dialect.directive(Verb::Detach, path)).into_iter().chain(again)
    });
    let parent = Subject::new(parent.map(Name::from), "");
    Finding::new(Code::DevicePointerOnHost, message, label)
        .cause("it was attached here", attach.naming(&pointer).label(""))
        .cause(
            "this copy brought its device value to the host",
            copy.naming(&parent).label("overwrites the host's pointer"),
        )
        .fix(Fix::new(
            "detach the pointer before its parent is copied back",
            edits.into_iter().flatten(),
        ))
}

pub(super) fn used_after_free(
    scene: &Scene,
    address: DeviceAddr,
    allocation: Option<AllocationInfo>,
    through: Option<PointerInfo>,
    fault: Option<&Fault>,
) -> Finding {
    let stop = Stop::new(scene, fault);
    let pointer = match through {
        Some(pointer) => scene.element(pointer.slot, None, &stop.spot).or("an attached pointer"),
        None => holder(scene, address, allocation, &stop.spot),
    };
    let message = format!("{pointer} points to device memory that was freed");
    let label = if fault.is_some() {
        format!("{} freed memory", stop.verbs().1)
    } else {
        "is used here".into()
    };
    let finding = stop.finding(Code::UseAfterFree, message, &pointer, label);
    let Some(through) = through else {
        return finding
            .given(allocation, |finding, allocation| finding.history(scene, &allocation))
            .fix("release the memory only after its last use; a device address does not keep it alive");
    };
    let gone_at = match through.state {
        PointerState::Dangling(site) => Some(site),
        _ => allocation.and_then(|allocation| allocation.freed_at),
    };
    let target = allocation.and_then(|it| Some(scene.data(it.host_range()?, it.freed_at?)));
    let target = Subject::new(target.and_then(|target| target.name), "its target");
    finding
        .cause("it was attached here", Spot::at(through.attached_at).naming(&pointer).label(""))
        .given(gone_at, |finding, site| finding.unmapped(&target, site))
        .fix("an attachment does not keep its target mapped: unmap that later, or map it again through the pointer")
}

pub(super) fn out_of_bounds(
    scene: &Scene,
    range: DeviceRange,
    nearest: Option<AllocationInfo>,
    fault: Option<&Fault>,
) -> Finding {
    let stop = Stop::new(scene, fault);
    let actor = match fault {
        Some(_) => format!("device code {} memory", stop.verbs().0),
        None => format!("a copy of {} reaches", Bytes(range.len())),
    };
    let Some(nearest) = nearest else {
        let message = format!("{actor} outside everything that is allocated on the device");
        return Finding::new(Code::OutOfBounds, message, stop.spot.label(""))
            .within(stop.context)
            .fix("check the subscripts, and that each device address came from this device");
    };
    let (start, end) = (nearest.device.start(), nearest.device.end());
    let label = match range.start() {
        first if first < start => format!("{} before its start", Bytes(start.offset_from(first))),
        first if first == end => "just past its end".to_owned(),
        first if first > end => format!("{} past its end", Bytes(first.offset_from(end))),
        _ => format!("runs {} past its end", Bytes(range.end().offset_from(end))),
    };
    let Some(host) = nearest.host_range() else {
        let pointer = holder(scene, start, Some(nearest), &stop.spot).or("its allocation");
        return (stop.finding(
            Code::OutOfBounds,
            format!("{actor} outside {pointer}"),
            &pointer,
            label,
        ))
        .history(scene, &nearest)
        .fix("check the offset and the size against those of the allocation");
    };
    let data = scene.data(host, nearest.allocated_at);
    let map = Spot::at(nearest.allocated_at);
    let widened = stop
        .section(scene, &data)
        .filter(|&(_, is_known)| is_known && map.shares_function(&stop.spot));
    let edit = (widened.zip(map.item(&data)))
        .filter(|((section, _), item)| section.replace(' ', "") != item.text)
        .and_then(|((section, _), item)| map.replace_item(item, &section));
    let advice = "check the subscripts, or map a section that covers every element that is used";
    (stop.finding(Code::OutOfBounds, format!("{actor} outside {data}"), &data, label))
        .history(scene, &nearest)
        .fix(Fix::new(advice, edit))
}
