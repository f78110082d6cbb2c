//! Sessions, attempts and chain transfers.

mod attempt;
mod buyer_check;
mod chain;
mod mandate;
mod render;
mod reports;
mod session;

pub use attempt::*;
pub use buyer_check::*;
pub use chain::*;
pub use mandate::*;
pub use render::*;
pub use reports::*;
pub use session::*;
