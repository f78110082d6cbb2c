//! The only place that names a concrete channel.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::{
    Channel,
    alipay::Alipay,
    clink::Clink,
    fake::Fake,
    settings::{self, Invalid},
    stripe::Stripe,
    usdt::Usdt,
    wechatpay::WechatPay,
};

type Built = Result<Arc<dyn Channel>, Invalid>;

pub struct Entry {
    pub name: &'static str,
    /// It takes unsigned callbacks, so it must never face the internet.
    pub local_only: bool,
    /// Builds an account from those keys of its configuration that belong to the channel.
    pub build: fn(Map<String, Value>) -> Built,
}

pub const CHANNELS: &[Entry] = &[
    Entry { name: "clink", local_only: false, build: build::<Clink> },
    Entry { name: "stripe", local_only: false, build: build::<Stripe> },
    Entry { name: "alipay", local_only: false, build: build::<Alipay> },
    Entry { name: "wechatpay", local_only: false, build: build::<WechatPay> },
    Entry { name: "usdt", local_only: false, build: build::<Usdt> },
    Entry { name: "fake", local_only: true, build: build::<Fake> },
];

pub fn find(name: &str) -> Option<&'static Entry> {
    CHANNELS.iter().find(|entry| entry.name == name)
}

fn build<C: Channel + serde::de::DeserializeOwned + 'static>(keys: Map<String, Value>) -> Built {
    let channel: C = settings::read(Value::Object(keys))?;
    channel.check_settings()?;
    Ok(Arc::new(channel))
}
