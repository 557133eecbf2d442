//! Random programs over two small arrays: one of numbers, and one of pointers into the first.
//!
//! Their elements are *cells*, which are numbered through both arrays.

use std::ops::Range;

use offmap::PointerUpdate;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

pub const NUMBERS: Range<usize> = 0..12;
pub const POINTERS: Range<usize> = 12..16;
pub const CELLS: usize = POINTERS.end;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    OpenAcc,
    OpenMp,
    Rust,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Construct(Kind, Vec<Clause>, Option<Queue>),
    /// Ends the innermost data region.
    End,
    Write {
        cell: usize,
        number: u64,
    },
    Point {
        cell: usize,
        target: Option<usize>,
    },
    Policy(PointerUpdate),
    /// Maps the cells onto new device memory of the program's own.
    MapOnto(Range<usize>),
    Unmap(usize),
    /// Makes this queue wait for the others.
    Follow(Queue),
    Wait,
}

pub type Queue = u32;
pub const QUEUES: Range<Queue> = 1..3;

/// A compute region applies [`scramble`] to the numbers that it names, and nulls the pointers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Enter,
    Exit,
    Update,
    Begin,
    Compute,
}

pub fn scramble(number: u64) -> u64 {
    number.wrapping_mul(3).wrapping_add(1)
}

#[derive(Clone, Debug, PartialEq)]
pub enum Clause {
    Data(Range<usize>, Motion, Mode),
    /// An attach, or on an exit a detach.
    Pointer {
        cell: usize,
        finalize: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Motion {
    Still,
    To,
    From,
    Both,
}

impl Motion {
    pub fn sends(self) -> bool {
        matches!(self, Self::To | Self::Both)
    }

    pub fn receives(self) -> bool {
        matches!(self, Self::From | Self::Both)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Plain,
    Always,
    Required,
    IfPresent,
    Implicit,
    Finalize,
}

impl Dialect {
    /// How many cells past the pointer's value its section starts, as in `s.p[2:n]`.
    pub fn bias(self, cell: usize) -> usize {
        if self == Self::Rust { 0 } else { cell % 2 * 2 }
    }

    /// The data clauses that a construct takes. The usual ones are repeated, to be drawn more often.
    fn forms(self, kind: Kind) -> Vec<(Motion, Mode)> {
        use {Dialect::*, Kind::*, Mode::*, Motion::*};
        let usual: &[_] = match kind {
            Enter => &[(To, Plain), (To, Plain), (Still, Plain)],
            Exit => &[(From, Plain), (Still, Plain), (Still, Finalize)],
            Update => &[(To, IfPresent), (From, IfPresent)],
            Begin | Compute => &[(Both, Plain), (To, Plain), (From, Plain), (Still, Plain)],
        };
        let own: &[_] = match (self, kind) {
            (OpenAcc, Enter) | (OpenMp, Update) => &[],
            (OpenMp | Rust, Enter) => &[(To, Always)],
            (OpenAcc, Exit) => &[(From, Finalize)],
            (OpenMp, Exit) => &[(From, Always)],
            (Rust, Exit) => &[(From, Finalize), (From, Always)],
            (OpenAcc | Rust, Update) => &[(To, Required), (From, Required)],
            (OpenAcc, _) => &[(Still, Required), (Still, IfPresent)],
            (OpenMp, _) => &[(To, Always), (From, Always), (Both, Always), (Both, Implicit)],
            (Rust, _) => &[(Still, Required), (Both, Always)],
        };
        [usual, usual, own].concat()
    }
}

/// Mostly a tile or a part of one, so that constructs meet the same blocks. Sometimes any section.
fn section(dialect: Dialect) -> impl Strategy<Value = Range<usize>> {
    let tiles = || select(vec![0..4, 4..8, 8..12, POINTERS]);
    let part_of = |whole: Range<usize>| {
        (whole.clone(), whole).prop_map(|(one, other)| one.min(other)..one.max(other) + 1)
    };
    let shortest = usize::from(dialect == Dialect::Rust);
    prop_oneof![
        10 => tiles(),
        8 => tiles().prop_flat_map(part_of),
        2 => part_of(NUMBERS),
        1 => (0..CELLS).prop_map(move |cell| cell..cell + shortest),
    ]
}

fn construct(dialect: Dialect, kind: Kind) -> impl Strategy<Value = Op> {
    let data = (section(dialect), select(dialect.forms(kind)))
        .prop_map(|(cells, (motion, mode))| Clause::Data(cells, motion, mode));
    let may_finalize = kind == Kind::Exit && dialect != Dialect::OpenMp;
    let pointer = (POINTERS, prop::bool::weighted(0.2)).prop_map(move |(cell, finalize)| {
        Clause::Pointer { cell, finalize: finalize && may_finalize }
    });
    let clause = match kind {
        Kind::Update => data.boxed(),
        _ => prop_oneof![3 => data, 2 => pointer].boxed(),
    };
    let may_queue = kind != Kind::Begin && dialect != Dialect::OpenMp;
    (vec(clause, 1..4), prop::option::weighted(0.15, QUEUES)).prop_map(move |(mut list, queue)| {
        // Copies in both directions between the same bytes would depend on the order of clauses.
        if let (Kind::Update, Clause::Data(_, first, _)) = (kind, list[0].clone()) {
            list.retain(|clause| matches!(clause, Clause::Data(_, motion, _) if *motion == first));
        }
        Op::Construct(kind, list, queue.filter(|_| may_queue))
    })
}

pub fn programs(dialect: Dialect) -> impl Strategy<Value = Vec<Op>> {
    use PointerUpdate::*;
    let op = prop_oneof![
        10 => construct(dialect, Kind::Enter),
        9 => construct(dialect, Kind::Exit),
        4 => construct(dialect, Kind::Update),
        4 => construct(dialect, Kind::Begin),
        5 => construct(dialect, Kind::Compute),
        6 => Just(Op::End),
        3 => (NUMBERS, 100..1000_u64).prop_map(|(cell, number)| Op::Write { cell, number }),
        4 => (POINTERS, prop::option::weighted(0.9, NUMBERS))
            .prop_map(|(cell, target)| Op::Point { cell, target }),
        1 => select(vec![Reset, Increment, Error, Ignore]).prop_map(Op::Policy),
        1 => prop_oneof![section(Dialect::Rust).prop_map(Op::MapOnto), (0..CELLS).prop_map(Op::Unmap)],
        2 => Just(Op::Wait),
    ];
    vec(op, 0..150)
}
