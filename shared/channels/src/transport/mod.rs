//! What every adapter needs to talk to its channel: HTTP, JSON, signatures, keys and settings.

pub(crate) mod china;
pub mod http;
pub(crate) mod json;
pub(crate) mod jws;
pub(crate) mod keys;
pub mod settings;
pub mod signature;
