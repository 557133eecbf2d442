//! Every point on which the programming models differ. The rest of the core asks here, and never
//! which front called it.

use crate::construct::Model;

#[derive(Clone, Copy, Debug)]
pub(super) struct Rules {
    pub counting: Counting,
    pub attaching: Attaching,
    /// Whether a copy leaves attached pointers alone, on both sides.
    pub copies_keep_pointers: bool,
    /// Whether the word after a pointer is its target's length, which goes where the pointer goes.
    pub pointers_have_lengths: bool,
    /// Whether the program's real runs use libgomp, so that its departures deserve a warning.
    pub runs_on_libgomp: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Counting {
    /// Each clause moves the structured or the dynamic count, and each member has its own.
    PerClause,
    /// The two counts act as one, which moves once per construct. Members form one block.
    PerConstruct,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Attaching {
    /// Every attach counts, and the last detach gives the pointer its host value back.
    Counted,
    /// A pointer is attached when it or its target is created, and is never detached.
    OnCreation,
}

impl Rules {
    const OPENACC: Self = Self {
        counting: Counting::PerClause,
        attaching: Attaching::Counted,
        copies_keep_pointers: false,
        pointers_have_lengths: false,
        runs_on_libgomp: true,
    };

    const OPENMP: Self = Self {
        counting: Counting::PerConstruct,
        attaching: Attaching::OnCreation,
        copies_keep_pointers: true,
        ..Self::OPENACC
    };

    const PERSISTENT: Self =
        Self { copies_keep_pointers: true, runs_on_libgomp: false, ..Self::OPENACC };

    const RUST: Self = Self { pointers_have_lengths: true, ..Self::PERSISTENT };

    #[inline]
    pub const fn of(model: Model) -> &'static Self {
        match model {
            Model::OpenAcc => &Self::OPENACC,
            Model::OpenMp => &Self::OPENMP,
            Model::Persistent => &Self::PERSISTENT,
            Model::Rust => &Self::RUST,
        }
    }
}
