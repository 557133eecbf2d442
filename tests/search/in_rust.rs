//! Random programs through the Rust API, against the model. Some have too little device memory.

use std::ops::Range;

use offmap::*;
use proptest::sample::select;

use crate::model::{Model, overlap};
use crate::program::{
    Clause, Dialect, Kind, Mode, Motion, NUMBERS, Op, POINTERS, QUEUES, programs, scramble,
};
use crate::trace::{Seen, Snapshot, Step, Trace};

fn is_expressible(step: &Step) -> bool {
    let Op::Construct(kind, clauses, queue) = &step.op else {
        return !matches!(step.op, Op::MapOnto(_) | Op::Unmap(_) | Op::Point { target: None, .. });
    };
    let sections = clauses.iter().map(|clause| match *clause {
        Clause::Data(ref cells, ..) => cells.clone(),
        Clause::Pointer { cell, .. } => cell..cell + 1,
    });
    let sections: Vec<_> = sections.collect();
    let is_shared = |cells| sections.iter().filter(|other| overlap(cells, other)).count() > 1;
    // Mutable views may not overlap, and the host cannot read a pointer that a queue may write.
    let views_overlap = *kind == Kind::Compute && sections.iter().any(is_shared);
    let queues_pointers = queue.is_some() && sections.iter().any(|it| overlap(it, &POINTERS));
    !views_overlap && !queues_pointers
}

/// The data clauses of one construct on one array.
struct Sections<T>(Vec<(Buffer<T>, Motion, Mode)>);

type Maps<'a, T> = (Vec<Map<&'a mut Buffer<T>>>, Vec<Map<&'a Buffer<T>>>);

impl<T: Mappable> Sections<T> {
    fn of(array: &Buffer<T>, cells: Range<usize>, clauses: &[Clause]) -> Self {
        let named = clauses.iter().filter_map(|clause| match clause {
            Clause::Data(Range { start, end }, motion, mode) if cells.contains(start) => {
                Some((array.slice(start - cells.start..end - cells.start), *motion, *mode))
            }
            _ => None,
        });
        Self(named.collect())
    }

    fn maps(&mut self, kind: Kind) -> Maps<'_, T> {
        let (mut unique, mut shared) = Maps::default();
        for (data, motion, mode) in &mut self.0 {
            match (kind, *motion) {
                (Kind::Update, Motion::To) => shared.push(modified(to_device(&*data), *mode)),
                (Kind::Update, _) => unique.push(modified(to_host(data), *mode)),
                (Kind::Exit, Motion::Still) => shared.push(modified(delete(&*data), *mode)),
                (_, Motion::Still) if *mode == Mode::Required => unique.push(present_mut(data)),
                (_, Motion::Still) => unique.push(create(data)),
                (_, Motion::To) => unique.push(modified(copy_in_mut(data), *mode)),
                (_, Motion::From) => unique.push(modified(copy_out(data), *mode)),
                (_, Motion::Both) => unique.push(modified(copy(data), *mode)),
            }
        }
        (unique, shared)
    }
}

fn modified<R>(map: Map<R>, mode: Mode) -> Map<R> {
    match mode {
        Mode::Always => map.always(),
        Mode::IfPresent => map.if_present(),
        Mode::Finalize => map.finalize(),
        Mode::Plain | Mode::Required | Mode::Implicit => map,
    }
}

fn region(numbers: Vec<&mut [u64]>, pointers: Vec<&mut [DevicePtr<u64>]>) {
    numbers.into_iter().flatten().for_each(|number| *number = scramble(*number));
    pointers.into_iter().for_each(|section| section.fill(DevicePtr::null()));
}

struct Run<'a> {
    device: &'a Device,
    numbers: Buffer<u64>,
    pointers: Buffer<Buffer<u64>>,
    steps: std::slice::Iter<'a, Step>,
    snapshots: Vec<Snapshot>,
}

impl<'a> Run<'a> {
    /// Runs steps up to the end of the innermost data region, and returns that step.
    fn run_to_end(&mut self) -> Option<&'a Step> {
        loop {
            let step = self.steps.next()?;
            let outcome = match step.op {
                Op::End => return Some(step),
                Op::Construct(kind, ref clauses, queue) => {
                    self.construct(step, kind, clauses, queue);
                    continue;
                }
                Op::Write { cell, number } => {
                    self.numbers.try_write().map(|mut numbers| numbers[cell] = number)
                }
                Op::Point { cell, target } => self.pointers.try_write().map(|mut pointers| {
                    pointers[cell - POINTERS.start] = self.numbers.slice(target.unwrap()..);
                }),
                Op::Policy(policy) => {
                    self.device.set_pointer_update(policy);
                    Ok(())
                }
                Op::Follow(queue) => {
                    QUEUES.into_iter().try_for_each(|it| self.device.queue(queue).wait_for(it))
                }
                Op::Wait => self.device.wait(),
                Op::MapOnto(_) | Op::Unmap(_) => unreachable!("Rust cannot express these"),
            };
            self.look(step, outcome);
        }
    }

    fn construct(&mut self, step: &Step, kind: Kind, clauses: &[Clause], queue: Option<u32>) {
        let mut numbers = Sections::of(&self.numbers, NUMBERS, clauses);
        let mut pointers = Sections::of(&self.pointers, POINTERS, clauses);
        let all = (numbers.maps(kind), pointers.maps(kind), self.attaches(kind, clauses));
        let device = self.device;
        let outcome = match (kind, queue.map(|number| device.queue(number))) {
            (Kind::Enter, None) => device.enter_data(all),
            (Kind::Enter, Some(queue)) => queue.enter_data(all),
            (Kind::Exit, None) => device.exit_data(all),
            (Kind::Exit, Some(queue)) => queue.exit_data(all),
            (Kind::Update, None) => device.update(all),
            (Kind::Update, Some(queue)) => queue.update(all),
            (Kind::Compute, None) => device.target(all, |_, (a, b, _)| region(a.0, b.0)),
            (Kind::Compute, Some(queue)) => queue.target(all, |_, (a, b, _)| region(a.0, b.0)),
            (Kind::Begin, _) => {
                let mut end = None;
                let mut outcome = device.data(all, |_| {
                    self.look(step, Ok(()));
                    end = self.run_to_end();
                    Ok(())
                });
                // The steps inside a region that failed to begin still run.
                if end.is_none() {
                    self.look(step, std::mem::replace(&mut outcome, Ok(())));
                }
                let end = end.or_else(|| self.run_to_end());
                return self.look(end.unwrap(), outcome);
            }
        };
        self.look(step, outcome);
    }

    fn attaches(&self, kind: Kind, clauses: &[Clause]) -> Vec<Attach> {
        let named = clauses.iter().filter_map(|clause| match *clause {
            Clause::Pointer { cell, finalize } => Some((cell - POINTERS.start, finalize)),
            Clause::Data(..) => None,
        });
        let clause = |(index, finalize): (usize, bool)| match kind {
            Kind::Exit if finalize => detach(&self.pointers, |all| &all[index]).finalize(),
            Kind::Exit => detach(&self.pointers, |all| &all[index]),
            _ => attach(&self.pointers, |all| &all[index]),
        };
        named.map(clause).collect()
    }

    fn look(&mut self, step: &Step, outcome: Result<()>) {
        let cells = std::array::from_fn(|cell| match cell.checked_sub(POINTERS.start) {
            None => self.see(step, self.numbers.slice(cell..=cell), |it| *it, |it| (*it, None)),
            Some(index) => Seen {
                attachments: self.device.attachment_count(&self.pointers.read()[index]),
                ..self.see(
                    step,
                    self.pointers.slice(index..=index),
                    |on_host| on_host.range().start().get() as u64,
                    |on_device| (on_device.address().get() as u64, Some(on_device.len())),
                )
            },
        });
        self.snapshots.push(Snapshot {
            outcome: Some(outcome.map_err(|error| error.code())),
            bytes_in_use: step.is_settled.then(|| self.device.memory_in_use()),
            blocks: self.device.listing().blocks.len(),
            cells,
        });
    }

    fn see<T: Mappable>(
        &self,
        step: &Step,
        cell: Buffer<T>,
        on_host: fn(&T) -> u64,
        on_device: fn(&T::OnDevice) -> (u64, Option<usize>),
    ) -> Seen {
        let mut seen = Seen::default();
        if let Some(block) = self.device.block(&cell) {
            let offset = cell.range().start().get() - block.host.start().get();
            seen.address = (block.device.get() + offset) as u64;
            (seen.structured, seen.dynamic) = (block.counts.structured, block.counts.dynamic);
        }
        if step.is_settled {
            seen.on_host = on_host(&cell.read()[0]);
        }
        if step.is_settled && seen.address != 0 {
            (seen.on_device, seen.length) =
                self.device.target(present(&cell), |_, it| on_device(&it[0])).unwrap();
        }
        seen
    }
}

#[test]
fn the_api_follows_the_model() {
    let inputs = (select(vec![1 << 20, 160, 96]), programs(Dialect::Rust));
    crate::search(60, inputs, |(capacity, program)| {
        let trace = Trace::new(Model::new(Dialect::Rust, capacity), program, is_expressible);
        let device = &Device::with_capacity(capacity).unwrap();
        device.on_warning(|_| {});
        let numbers = Buffer::from(Vec::from_iter(NUMBERS.map(|cell| cell as u64)));
        let pointers = Vec::from_iter((0..POINTERS.len()).map(|it| numbers.slice(3 * it..))).into();
        let (start, steps) = (numbers.range().start().get() as u64, trace.steps.iter());
        let mut run = Run { device, numbers, pointers, steps, snapshots: Vec::new() };
        run.run_to_end();
        trace.judge(start, &run.snapshots).map_err(|it| format!("in {capacity} bytes:\n{it}"))
    });
}
