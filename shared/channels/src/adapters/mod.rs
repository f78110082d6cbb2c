//! One adapter for each channel. A channel's quirks stay inside its adapter.

pub(crate) mod alipay;
pub(crate) mod apple;
pub(crate) mod clink;
pub(crate) mod fake;
pub(crate) mod google_play;
pub(crate) mod stripe;
pub(crate) mod usdt;
pub(crate) mod wechatpay;
