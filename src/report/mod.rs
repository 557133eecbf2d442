//! Turns errors into findings in the program's own names and lines, and prints them.
//!
//! A [`Scene`] knows the construct at hand and can name its data. [`diagnosis`] uses one to make a
//! [`Finding`] of an error. The [`Reporter`] decides whether that is shown, and whether the program
//! goes on.

mod diagnosis;
mod dialect;
mod finding;
mod fix;
pub(crate) mod manual;
mod output;
mod reporter;
mod scene;
mod spot;
mod subject;
mod suppressions;

pub(crate) use diagnosis::accesses;
pub(crate) use dialect::{Dialect, Verb};
pub(crate) use finding::{Finding, Label, Severity};
pub(crate) use fix::{Edit, Fix};
pub(crate) use reporter::{Printed, Reporter, Survival, Verdict};
pub(crate) use scene::Scene;
pub(crate) use spot::Spot;
pub(crate) use subject::{Bytes, Count, Subject};

use crate::construct::Construct;
use crate::error::Error;

/// The whole text of the finding for `error`, which `construct` met, without colours.
pub(crate) fn render(
    error: &Error,
    construct: &Construct,
    device: usize,
    severity: Severity,
) -> String {
    let finding = diagnosis::explain(error.kind(), &Scene::new(construct, device));
    output::plain(&output::text::render(severity, &finding.with_caveats()))
}
