//! Each channel against its simulator: first what all must do, then each one's quirks.

mod alipay;
mod clink;
mod conformance;
mod connections;
mod keys;
mod refusals;
mod store_vectors;
mod stripe;
mod usdt;
mod usdt_parts;
mod vectors;
mod wechatpay;
