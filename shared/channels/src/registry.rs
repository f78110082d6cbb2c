//! The only place that names a concrete channel.

use std::{fs::File, sync::Arc};

use serde_json::{Map, Value};

use crate::{
    Channel,
    adapters::{
        alipay::{self, Alipay},
        apple::Apple,
        clink::Clink,
        fake::Fake,
        google_play::GooglePlay,
        stripe::Stripe,
        usdt::Usdt,
        wechatpay::{self, WechatPay},
    },
    statements::{
        bill::{Bill, Expected},
        sheet::SheetError,
    },
    transport::settings::{self, Invalid},
};

type ReadBill = fn(File, &Expected<'_>) -> Result<Bill, SheetError>;
type Built = Result<Arc<dyn Channel>, Invalid>;

pub struct Entry {
    pub name: &'static str,
    /// What buyers call it, in English and in Chinese.
    pub titles: [&'static str; 2],
    /// It takes unsigned callbacks, so it must never face the internet.
    pub local_only: bool,
    /// Builds an account from those keys of its configuration that belong to the channel.
    pub build: fn(Map<String, Value>) -> Built,
    /// For a channel whose statement can be downloaded by hand.
    pub read_bill: Option<ReadBill>,
}

/// Buyers do not know or care which company takes their card.
const CARD: [&str; 2] = ["Card", "银行卡"];

pub const CHANNELS: &[Entry] = &[
    Entry { name: "clink", titles: CARD, local_only: false, build: build::<Clink>, read_bill: None },
    Entry { name: "stripe", titles: CARD, local_only: false, build: build::<Stripe>, read_bill: None },
    Entry {
        name: "alipay",
        titles: ["Alipay", "支付宝"],
        local_only: false,
        build: build::<Alipay>,
        read_bill: Some(alipay::read_bill),
    },
    Entry {
        name: "wechatpay",
        titles: ["WeChat Pay", "微信支付"],
        local_only: false,
        build: build::<WechatPay>,
        read_bill: Some(wechatpay::read_bill),
    },
    Entry {
        name: "usdt",
        titles: ["USDT (TRC-20)", "USDT（TRC-20）"],
        local_only: false,
        build: build::<Usdt>,
        read_bill: None,
    },
    Entry { name: "apple", titles: ["App Store"; 2], local_only: false, build: build::<Apple>, read_bill: None },
    Entry {
        name: "google_play",
        titles: ["Google Play"; 2],
        local_only: false,
        build: build::<GooglePlay>,
        read_bill: None,
    },
    Entry {
        name: "fake",
        titles: ["Test payment", "测试支付"],
        local_only: true,
        build: build::<Fake>,
        read_bill: None,
    },
];

pub fn find(name: &str) -> Option<&'static Entry> {
    CHANNELS.iter().find(|entry| entry.name == name)
}

fn build<C: Channel + serde::de::DeserializeOwned + 'static>(keys: Map<String, Value>) -> Built {
    let channel: C = settings::read(Value::Object(keys))?;
    channel.check_settings()?;
    Ok(Arc::new(channel))
}
