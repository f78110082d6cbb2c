//! Subscriptions: what one holds, what follows from that at a given time, and what its business system is told.

mod mirrored;
mod outlook;
mod pace;
mod period;
mod standing;
mod subscriber;
mod subscription;

pub use mirrored::*;
pub use outlook::*;
pub use pace::*;
pub use period::*;
pub use standing::*;
pub use subscriber::*;
pub use subscription::*;
