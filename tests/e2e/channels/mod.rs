//! Each channel against its simulator: first what all must do, then each one's quirks.

mod alipay;
mod conformance;
mod keys;
mod stripe;
mod usdt;
mod vectors;
mod wechatpay;
