//! Checked ids, money and time, which everything else is made of.

mod day;
mod failure;
mod ids;
mod interval;
mod major;
mod money;
mod names;
mod source;
mod subject;
mod target;
mod time;

pub use day::*;
pub use failure::*;
pub use ids::*;
pub use interval::*;
pub use major::*;
pub use money::*;
pub(crate) use names::named_enum;
pub use source::*;
pub use subject::*;
pub use target::*;
pub use time::*;
