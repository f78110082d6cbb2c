//! The types that the rules work on. They are in a folder for each subject, and are all exported here.

pub mod billing;
mod checkout;
mod effects;
mod format;
mod intake;
mod item;
mod mirroring;
mod operators;
mod orders;
mod payments;
mod policy;
mod reconciliation;
mod refunds;
mod refusal;
mod ruling;
mod values;

pub use billing::*;
pub use checkout::*;
pub use effects::*;
pub use format::*;
pub use intake::*;
pub use item::*;
pub use mirroring::*;
pub use operators::*;
pub use orders::*;
pub use payments::*;
pub use policy::*;
pub use reconciliation::*;
pub use refunds::*;
pub use refusal::*;
pub use ruling::*;
pub use values::*;

pub use crate::compat::model::*;

// The first release gave this name to what is now `WebhookPolicy`, so a subscription is `billing::Subscription`.
#[doc(hidden)]
pub use crate::compat::model::Subscription;
