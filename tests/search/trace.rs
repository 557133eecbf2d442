//! What the model expects after each step of a program, and whether a run agrees.

use std::collections::HashMap;

use crate::model::{BlockId, Mistakes, Model, Value};
use crate::program::{CELLS, Dialect, NUMBERS, Op, POINTERS, Queue};

pub struct Step {
    pub op: Op,
    pub outcome: Result<(), Mistakes>,
    pub after: Model,
    /// Whether no queue has work, so that both memories may be read.
    pub is_settled: bool,
}

/// The steps of a program without races, whose result is that of running each in turn.
pub struct Trace {
    pub steps: Vec<Step>,
    model: Model,
    /// The queue that got work last, unless there was a wait since.
    busy: Option<Queue>,
}

impl Trace {
    /// Leaves out the steps that `admits` refuses, and adds the waits and the ends that are missing.
    pub fn new(model: Model, program: Vec<Op>, admits: impl Fn(&Step) -> bool) -> Self {
        let mut trace = Self { steps: Vec::new(), model, busy: None };
        for mut op in program {
            let step = trace.try_out(op.clone());
            if !admits(&step) || (op == Op::End && trace.model.depth() == 0) {
                continue;
            }
            // The next construct reads the host's pointers at once.
            let moves_pointers = step.after.host[POINTERS] != trace.model.host[POINTERS];
            match &mut op {
                Op::Construct(.., queue) if moves_pointers => *queue = None,
                Op::Construct(.., Some(queue)) if trace.busy.is_some_and(|it| it != *queue) => {
                    trace.push(Op::Follow(*queue));
                }
                _ => {}
            }
            if moves_pointers || trace.needs_wait(&op) {
                trace.settle();
            }
            trace.push(op);
        }
        trace.settle();
        (0..trace.model.depth()).for_each(|_| trace.push(Op::End));
        trace
    }

    /// Other synchronous constructs finish the work that they meet (QUEUE-7).
    fn needs_wait(&self, op: &Op) -> bool {
        match op {
            Op::Write { .. } | Op::Point { .. } => true,
            Op::Construct(.., None) | Op::End => self.model.dialect == Dialect::Rust,
            _ => false,
        }
    }

    fn try_out(&self, op: Op) -> Step {
        let mut after = self.model.clone();
        Step { outcome: after.apply(&op), op, after, is_settled: false }
    }

    fn settle(&mut self) {
        if self.busy.is_some() {
            self.push(Op::Wait);
        }
    }

    fn push(&mut self, op: Op) {
        match op {
            Op::Construct(.., Some(queue)) => self.busy = Some(queue),
            Op::Wait => self.busy = None,
            _ => {}
        }
        let step = Step { is_settled: self.busy.is_none(), ..self.try_out(op) };
        self.model = step.after.clone();
        self.steps.push(step);
    }

    /// `numbers` is the host address of the first cell. A complaint lists the steps that led to it.
    pub fn judge(&self, numbers: u64, run: &[Snapshot]) -> Result<(), String> {
        let mut judge = Judge { numbers, origins: HashMap::new() };
        for (index, step) in self.steps.iter().enumerate() {
            let snapshot = run.get(index).ok_or("the run ended early".to_owned());
            if let Err(complaint) = snapshot.and_then(|snapshot| judge.compare(step, snapshot)) {
                let steps = self.steps[..=index].iter().map(|step| format!("{:?}\n", step.op));
                return Err(steps.collect::<String>() + &complaint);
            }
        }
        Ok(())
    }
}

/// What a run saw after one step.
#[derive(Default)]
pub struct Snapshot {
    /// `None` where the front cannot tell.
    pub outcome: Option<Result<(), &'static str>>,
    pub bytes_in_use: Option<usize>,
    pub blocks: usize,
    pub cells: [Seen; CELLS],
}

/// All but the host's value is zero for an absent cell. Values are read only in a settled step.
#[derive(Clone, Copy, Debug, Default)]
pub struct Seen {
    pub address: u64,
    pub structured: u32,
    pub dynamic: u32,
    pub attachments: u32,
    pub on_host: u64,
    pub on_device: u64,
    /// The length that the device's copy of a Rust pointer has.
    pub length: Option<usize>,
}

struct Judge {
    numbers: u64,
    /// For each block of numbers that a snapshot has shown, the device address of cell zero.
    origins: HashMap<BlockId, u64>,
}

impl Judge {
    fn compare(&mut self, step: &Step, snapshot: &Snapshot) -> Result<(), String> {
        let model = &step.after;
        match (snapshot.outcome, &step.outcome) {
            (None, _) | (Some(Ok(())), Ok(())) => {}
            (Some(Err(code)), Err(mistakes)) if mistakes.contains(&code) => {}
            (Some(seen), expected) => return Err(format!("gave {seen:?}, not {expected:?}")),
        }
        same("the number of blocks", snapshot.blocks, model.blocks.len())?;
        if let Some(bytes) = snapshot.bytes_in_use {
            same("the memory in use", bytes, model.bytes_in_use())?;
        }
        for (cell, seen) in snapshot.cells.iter().enumerate() {
            let complain = |complaint| format!("cell {cell}: {complaint}");
            self.compare_table(model, cell, seen).map_err(complain)?;
            if step.is_settled {
                self.compare_value("host", snapshot, seen.on_host, model.host[cell])
                    .map_err(complain)?;
            }
            if step.is_settled && seen.address != 0 {
                self.compare_value("device", snapshot, seen.on_device, model.device[cell])
                    .map_err(complain)?;
            }
            // A Rust pointer's target is all the numbers from there on.
            if let (Some(length), Value::Device(_, first)) = (seen.length, model.device[cell]) {
                same("the length", length, NUMBERS.end - first).map_err(complain)?;
            }
        }
        Ok(())
    }

    fn compare_table(&mut self, model: &Model, cell: usize, seen: &Seen) -> Result<(), String> {
        same("presence", seen.address != 0, model.holding(cell).is_some())?;
        let Some(block) = model.holding(cell) else {
            return same("the attachment counter", seen.attachments, 0);
        };
        let counts = match model.dialect {
            Dialect::OpenMp => (0, seen.structured + seen.dynamic),
            _ => (seen.structured, seen.dynamic),
        };
        same("the counts", counts, (block.structured, block.dynamic))?;
        same("the attachment counter", seen.attachments, model.attachments[cell].count)?;
        if NUMBERS.contains(&cell) {
            let origin = seen.address - 8 * cell as u64;
            same("the block's place", origin, *self.origins.entry(block.id).or_insert(origin))?;
        }
        Ok(())
    }

    fn compare_value(
        &self,
        side: &str,
        snapshot: &Snapshot,
        seen: u64,
        expected: Value,
    ) -> Result<(), String> {
        let cell_at = |origin: u64, cell| origin + 8 * cell as u64;
        let is_device_address =
            seen != 0 && NUMBERS.clone().all(|cell| seen != cell_at(self.numbers, cell));
        let agrees = match expected {
            Value::Number(number) => seen == number,
            Value::Host(cell) => seen == cell_at(self.numbers, cell),
            // A block that lasted for one construct is in no snapshot.
            Value::Device(id, cell) => {
                self.origins.get(&id).map_or(is_device_address, |&it| seen == cell_at(it, cell))
            }
            Value::Dangling => {
                let is_near = |origin: &u64| seen.abs_diff(*origin) < 4096;
                is_device_address && !snapshot.cells.iter().any(|cell| is_near(&cell.address))
            }
        };
        if agrees { Ok(()) } else { Err(format!("the {side} has {seen:#x}, not {expected:x?}")) }
    }
}

fn same<T: PartialEq + std::fmt::Debug>(what: &str, seen: T, expected: T) -> Result<(), String> {
    if seen == expected { Ok(()) } else { Err(format!("{what}: {seen:?}, not {expected:?}")) }
}
