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
    /// What buyers call it, in English and in Chinese.
    pub titles: [&'static str; 2],
    /// It takes unsigned callbacks, so it must never face the internet.
    pub local_only: bool,
    /// Builds an account from those keys of its configuration that belong to the channel.
    pub build: fn(Map<String, Value>) -> Built,
}

pub const CHANNELS: &[Entry] = &[
    Entry { name: "clink", titles: ["Clink", "Clink"], local_only: false, build: build::<Clink> },
    Entry { name: "stripe", titles: ["Stripe", "Stripe"], local_only: false, build: build::<Stripe> },
    Entry { name: "alipay", titles: ["Alipay", "支付宝"], local_only: false, build: build::<Alipay> },
    Entry { name: "wechatpay", titles: ["WeChat Pay", "微信支付"], local_only: false, build: build::<WechatPay> },
    Entry { name: "usdt", titles: ["USDT (TRC-20)", "USDT（TRC-20）"], local_only: false, build: build::<Usdt> },
    Entry { name: "fake", titles: ["Test payment", "测试支付"], local_only: true, build: build::<Fake> },
];

pub fn find(name: &str) -> Option<&'static Entry> {
    CHANNELS.iter().find(|entry| entry.name == name)
}

fn build<C: Channel + serde::de::DeserializeOwned + 'static>(keys: Map<String, Value>) -> Built {
    let channel: C = settings::read(Value::Object(keys))?;
    channel.check_settings()?;
    Ok(Arc::new(channel))
}
