//! The constructs that only map and copy. Each tries shared access first, for the common hit.

use super::{Context, Planner};
use crate::address::{DeviceAddr, HostRange};
use crate::construct::Construct;
use crate::error::Result;
use crate::event::EventKind;
use crate::mapping::{Clause, Copying, Data, Request, Scope, Step, Table};

/// The largest update that is copied with shared access, during which writers spin.
const SMALL_UPDATE: usize = 4096;

impl Context {
    /// Takes dynamic references, and returns the first clause's device address.
    ///
    /// # Safety
    /// See the [module](super)'s contract on host memory.
    #[inline]
    pub unsafe fn enter(&self, construct: &Construct, clauses: &[Clause]) -> Result<DeviceAddr> {
        match self.try_hit(construct, clauses, Table::try_enter) {
            Some(device) => Ok(device),
            None => self.enter_exclusively(construct, clauses),
        }
    }

    fn enter_exclusively(&self, construct: &Construct, clauses: &[Clause]) -> Result<DeviceAddr> {
        let mut scope = Scope::default();
        self.whole(construct, EventKind::Enter, |Planner { table, supply, plan, policy }| {
            table.enter(&Request::new(construct, clauses, *policy), supply, plan, &mut scope)
        })?;
        Ok(DeviceAddr::new(scope.words.first().copied().unwrap_or(0)))
    }

    /// Drops dynamic references.
    ///
    /// # Safety
    /// See the [module](super)'s contract on host memory.
    #[inline]
    pub unsafe fn exit(&self, construct: &Construct, clauses: &[Clause]) -> Result<()> {
        match self.try_hit(construct, clauses, |table, data| table.try_exit(data).then_some(())) {
            Some(()) => Ok(()),
            None => self.exit_exclusively(construct, clauses),
        }
    }

    fn exit_exclusively(&self, construct: &Construct, clauses: &[Clause]) -> Result<()> {
        self.whole(construct, EventKind::Exit, |Planner { table, supply, plan, policy }| {
            table.exit(&Request::new(construct, clauses, *policy), supply, plan)
        })
    }

    /// Copies present data: to the device if a clause has `copy_in`, and otherwise to the host.
    ///
    /// # Safety
    /// See the [module](super)'s contract on host memory.
    #[inline]
    pub unsafe fn update(&self, construct: &Construct, clauses: &[Clause]) -> Result<()> {
        let copy = |table: &Table, data: &Data| {
            let host: HostRange = data.range;
            let device =
                (1..=SMALL_UPDATE).contains(&host.len()).then(|| table.try_update(host))??;
            Some(match data.copy_in {
                Copying::Never => self.download(construct, host, device),
                _ => self.upload(construct, host, device),
            })
        };
        self.try_hit(construct, clauses, copy)
            .unwrap_or_else(|| self.update_exclusively(construct, clauses))
    }

    fn update_exclusively(&self, construct: &Construct, clauses: &[Clause]) -> Result<()> {
        self.as_construct(construct, || {
            self.change(construct, |Planner { table, supply, plan, policy }| {
                table.update(&Request::new(construct, clauses, *policy), supply, plan)
            })
        })
    }

    /// Opens a data region, which [`Self::end`] must close.
    ///
    /// # Safety
    /// See the [module](super)'s contract on host memory.
    pub unsafe fn begin(&self, construct: &Construct, clauses: &[Clause]) -> Result<Scope> {
        let mut scope = Scope::default();
        self.whole(construct, EventKind::Enter, |Planner { table, supply, plan, policy }| {
            table.begin(&Request::new(construct, clauses, *policy), supply, plan, &mut scope)
        })?;
        for (clause, &word) in clauses.iter().zip(&scope.words) {
            if let Clause::UseDevice { .. } = clause {
                self.expose(construct, DeviceAddr::new(word))?;
            }
        }
        Ok(scope)
    }

    /// Closes a data region that this device opened.
    pub fn end(&self, construct: &Construct, scope: Scope) -> Result<()> {
        self.whole(construct, EventKind::Exit, |planner| {
            planner.end(construct, &scope);
            Ok(())
        })
    }

    /// Closes a data region, and copies nothing to the host. Unless the host's memory may be read,
    /// the pointers that this detaches do not get their host values back.
    pub fn abandon(&self, construct: &Construct, scope: Scope, may_read: bool) -> Result<()> {
        self.whole(construct, EventKind::Exit, |planner| {
            planner.end(construct, &scope);
            planner.plan.steps.retain(|step| match step {
                Step::Download { .. } => false,
                Step::Restore { .. } => may_read,
                _ => true,
            });
            Ok(())
        })
    }

    #[inline]
    fn try_hit<T>(
        &self,
        construct: &Construct,
        clauses: &[Clause],
        hit: impl FnOnce(&Table, &Data) -> Option<T>,
    ) -> Option<T> {
        match clauses {
            [Clause::Data(data)] if self.is_quiet(construct) => {
                hit(&self.state.try_share()?.table, data)
            }
            _ => None,
        }
    }

    /// A construct that is all one entry or one exit.
    #[inline]
    fn whole(
        &self,
        construct: &Construct,
        part: fn(crate::event::Phase) -> EventKind<'static>,
        decide: impl FnMut(&mut Planner<'_>) -> Result<()>,
    ) -> Result<()> {
        self.as_construct(construct, || {
            self.bracket(construct, part, || self.change(construct, decide))
        })
    }
}

impl Planner<'_> {
    pub(super) fn end(&mut self, construct: &Construct, scope: &Scope) {
        self.table.end(scope, &Request::new(construct, &[], self.policy), &self.supply, self.plan);
    }
}
