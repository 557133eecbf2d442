//! The words of each finding: its symptom, its cause, and a fix in the user's own terms.

pub(crate) mod accesses;
mod attachment;
mod crash;
mod device_memory;
mod host_pointer;
mod length;
mod library;
mod lifetime;
mod portability;
mod presence;
mod queues;
mod unattached;

use super::finding::{Finding, Label};
use super::scene::Scene;
use super::spot::Spot;
use super::subject::Subject;
use crate::code::Code;
use crate::construct::{Model, Site};
use crate::error::{Access, ErrorKind, Fault};
use crate::snapshot::AllocationInfo;
use crate::source::Item;

pub(super) fn explain(error: &ErrorKind, scene: &Scene) -> Finding {
    let mut finding = in_directive_terms(error, scene);
    if !scene.dialect.has_directives() {
        finding.fixes = library::advice(error, &scene.construct).into_iter().collect();
    }
    finding
}

fn in_directive_terms(error: &ErrorKind, scene: &Scene) -> Finding {
    use ErrorKind as Kind;
    match *error {
        Kind::NotPresent { range, elsewhere: Some((device, block)), .. } => {
            presence::on_other_device(scene, range, device, &block)
        }
        Kind::NotPresent { range, earlier, .. } => presence::absent(scene, range, earlier),
        Kind::SectionTooLong { range, end } => length::mapped(scene, range, end),
        Kind::HostOverrun { range, end } => length::copied_back(scene, range, end),
        Kind::PartlyPresent { range, block } => presence::partial(scene, range, &block),
        Kind::AlreadyPresent { range, block } => presence::mapped_twice(scene, range, &block),
        Kind::MembersApart { member, sibling } => presence::members_apart(scene, member, &sibling),
        Kind::InvalidUnmap { address, reason, block } => {
            presence::invalid_unmap(scene, address, reason, block)
        }
        Kind::InvalidFree { address, reason, allocation } => {
            device_memory::invalid_free(scene, address, reason, allocation)
        }
        Kind::DeviceAddressMapped { address, allocation, exposed_at } => {
            device_memory::mapped_again(scene, address, allocation, exposed_at)
        }
        Kind::DevicePointerOnHost { address, allocation, copied_back: None, exposed_at } => {
            device_memory::followed_on_host(scene, address, allocation, exposed_at)
        }
        Kind::DevicePointerOnHost { copied_back: Some((pointer, copy)), .. } => {
            device_memory::copied_back(scene, &pointer, copy)
        }
        Kind::MappedOntoFreed { range, ref allocation } => {
            device_memory::mapped_onto_freed(scene, range, allocation)
        }
        Kind::UseAfterFree { address, allocation, through, ref fault } => {
            device_memory::used_after_free(scene, address, allocation, through, fault.as_ref())
        }
        Kind::OutOfBounds { range, nearest, ref fault } => {
            device_memory::out_of_bounds(scene, range, nearest, fault.as_ref())
        }
        Kind::PointerRetargeted { pointer, target, targets } => {
            attachment::Change::new(scene, pointer, target, targets).refused()
        }
        Kind::PointerChanged { pointer, target, targets } => {
            attachment::Change::new(scene, pointer, target, targets).unnoticed()
        }
        Kind::HostPointerOnDevice { ref nulled, ref fault, target, earlier, .. }
            if !nulled.is_empty() =>
        {
            host_pointer::nulled(scene, nulled, fault, target, earlier)
        }
        Kind::HostPointerOnDevice { address, ref fault, target, earlier, .. } => {
            host_pointer::followed(scene, address, fault, target, earlier)
        }
        Kind::UnattachedPointer { ref pointer, ref fault } => {
            unattached::followed(scene, pointer, fault)
        }
        Kind::UninitializedPointer { ref fault, ref suspects } => {
            crash::unwritten_pointer(scene, fault, suspects)
        }
        Kind::UnsetPointer { ref fault } => crash::stopped(scene, error, fault.as_ref(), &[]),
        Kind::DeviceCrash { ref fault, ref suspects, .. } => {
            crash::stopped(scene, error, fault.as_ref(), suspects)
        }
        Kind::FreedWhileMapped { range, mapped_at, freed_at, queued_at } => {
            lifetime::freed_before_copy(scene, range, mapped_at, freed_at, queued_at)
        }
        Kind::AddressReused { range, block } => lifetime::address_reused(scene, range, &block),
        Kind::OutOfMemory { requested, in_use, capacity, ref largest } => {
            lifetime::out_of_memory(scene, requested, in_use, capacity, largest)
        }
        Kind::StillMapped { ref blocks } => lifetime::still_mapped(scene, blocks),
        Kind::MissingWait { range, queued_at, queue, at_exit: false } => {
            queues::used_early(scene, range, queued_at, queue)
        }
        Kind::MissingWait { range, queued_at, queue, at_exit: true } => {
            queues::never_awaited(scene, range, queued_at, queue)
        }
        Kind::Portability { ref departure } => portability::explain(scene, departure, error.code()),
        Kind::HostFallback { .. } => plain(scene, error.code(), error)
            .fix("choose a device below `omp_get_num_devices()`, or pass `--devices` for more"),
        Kind::InvalidArgument { .. }
        | Kind::DeviceExit { .. }
        | Kind::DeviceUnavailable { .. }
        | Kind::Unsupported { .. } => plain(scene, error.code(), error),
    }
}

/// For an error whose own words say it all.
fn plain(scene: &Scene, code: Code, message: &impl ToString) -> Finding {
    Finding::new(code, message.to_string(), scene.here.label(""))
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

/// Where an access went wrong: in a region, or else in the construct at hand.
struct Stop {
    spot: Spot,
    /// The construct that launched the region.
    region: Spot,
    context: Option<Label>,
    access: Option<Access>,
}

impl Stop {
    fn new(scene: &Scene, fault: Option<&Fault>) -> Self {
        let launched_at = fault.and_then(|fault| fault.launched_at);
        let (spot, context) = match fault {
            Some(&Fault { followed_at: Some(site), .. }) => {
                let (spot, region) = (Spot::at(site), scene.region(launched_at));
                let number = |spot: &Spot| spot.line().map(|line| line.number);
                let differs = number(&spot) != number(&region);
                (spot, differs.then(|| region.label("in this region")))
            }
            Some(fault) => scene.in_region(&fault.frames, launched_at),
            None => (scene.here.clone(), None),
        };
        let access = fault.and_then(|fault| fault.access);
        Self { spot, region: scene.region(launched_at), context, access }
    }

    /// What the code did, in the past and in the present tense.
    fn verbs(&self) -> (&'static str, &'static str) {
        match self.access {
            Some(Access::Read) => ("read", "reads"),
            Some(Access::Write) => ("wrote", "writes"),
            Some(Access::Call) => ("called", "calls"),
            None => ("accessed", "accesses"),
        }
    }

    fn finding(&self, code: Code, message: String, subject: &Subject, label: String) -> Finding {
        Finding::new(code, message, self.spot.naming(subject).label(label))
            .within(self.context.clone())
    }

    /// Whether the names on the faulting line are valid in the region's directive too.
    fn is_in_region_body(&self) -> bool {
        self.spot.shares_function(&self.region)
    }

    /// GCC refuses an OpenACC directive that names both a structure and one of its members.
    fn conflicting_item(&self, member: &Subject) -> Option<&Item> {
        let directive = self.region.directive.as_ref().filter(|it| it.model == Model::OpenAcc)?;
        directive.parent_of(member.path()?).filter(|parent| parent.text == parent.path)
    }

    /// A section of the pointer or array `data` for the region to map, and whether its length is
    /// known. `None` if it has no name there.
    fn section(&self, scene: &Scene, data: &Subject) -> Option<(String, bool)> {
        let function = self.region.frame()?.function.as_ref();
        let declared_in = data.name.as_ref()?.declared_in.as_ref();
        let own = data.path().filter(|_| declared_in.is_none() || declared_in == function)?;
        let path =
            self.spot.spelling(data).filter(|_| self.spot.directive.is_none()).unwrap_or(own);
        if self.region.file()?.language.is_fortran() || !data.is_pointer() {
            return Some((path.to_owned(), true));
        }
        let extent = || {
            let ((file, last), first) = (self.spot.source_line()?, self.region.line()?.number);
            file.loop_extent(first..=last, path).filter(|_| self.is_in_region_body())
        };
        Some(match extent().or_else(|| scene.count(own, &self.region)) {
            Some(extent) => (format!("{path}[0:{extent}]"), true),
            None => (format!("{path}[0:COUNT]"), false),
        })
    }
}

/// The causes that many findings share.
impl Finding {
    fn mapped(self, subject: &Subject, site: Site) -> Self {
        self.cause(format!("{subject} was mapped here"), Spot::at(site).naming(subject).label(""))
    }

    fn unmapped(self, subject: &Subject, site: Site) -> Self {
        let spot = Spot::at(site);
        let label =
            if spot.is_region() { "at the end of this region" } else { "drops its last reference" };
        self.cause(format!("{subject} left the device here"), spot.naming(subject).label(label))
    }

    /// Where some device memory came from and, if it has gone, where it went.
    fn history(self, scene: &Scene, allocation: &AllocationInfo) -> Self {
        let AllocationInfo { allocated_at, freed_at, .. } = *allocation;
        let Some(host) = allocation.host_range() else {
            let size = super::Bytes(allocation.device.len());
            let label = Spot::at(allocated_at).label(format!("allocates {size} on the device"));
            return self
                .cause("the memory comes from here", label)
                .given(freed_at, |finding, site| {
                    finding.cause("it was freed here", Spot::at(site).label(""))
                });
        };
        let data = scene.data(host, allocated_at);
        match freed_at {
            Some(site) if site == allocated_at => self.unmapped(&data, site),
            Some(site) => self.mapped(&data, allocated_at).unmapped(&data, site),
            None => self.mapped(&data, allocated_at),
        }
    }
}
