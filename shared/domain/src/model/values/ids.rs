//! Identifiers. Each is checked once, where it enters, so it is safe in a key, a log line or an alert.

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("must be 1 to {max} {alphabet}")]
pub struct InvalidId {
    max: usize,
    alphabet: &'static str,
}

/// The characters that an id may have: described in words, as a regex class, and as a function.
struct Alphabet(&'static str, &'static str, fn(u8) -> bool);

const WORD: Alphabet =
    Alphabet("letters, digits or `_`", "A-Za-z0-9_", |byte| byte.is_ascii_alphanumeric() || byte == b'_');
const NAME: Alphabet = Alphabet("letters, digits, `_`, `-` or `.`", "A-Za-z0-9_.-", |byte| {
    byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)
});
const VISIBLE: Alphabet = Alphabet("visible ASCII characters", "!-~", |byte| byte.is_ascii_graphic());

fn checked(text: &str, max: usize, Alphabet(alphabet, _, allows): Alphabet) -> Result<Arc<str>, InvalidId> {
    if (1..=max).contains(&text.len()) && text.bytes().all(allows) {
        Ok(text.into())
    } else {
        Err(InvalidId { max, alphabet })
    }
}

/// A schema keeps the name that the API first gave it, because generated clients use that name.
fn schema_name_of(type_name: &'static str) -> &'static str {
    if type_name == "ErrorCode" { "Code" } else { type_name }
}

macro_rules! identifiers {
    ($($(#[$doc:meta])* $name:ident($max:literal, $alphabet:ident);)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = InvalidId;

            fn from_str(text: &str) -> Result<Self, InvalidId> {
                checked(text, $max, $alphabet).map(Self)
            }
        }

        impl From<&$name> for Arc<str> {
            fn from(id: &$name) -> Self {
                id.0.clone()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(&self.0)
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                schema_name_of(stringify!($name)).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string", "pattern": format!("^[{}]{{1,{}}}$", $alphabet.1, $max) })
            }
        }

        impl Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(&self.0)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )*};
}

identifiers! {
    /// Our number for an order. Anyone who knows it may view the order.
    OrderNo(32, WORD);
    /// Our number for a refund.
    RefundNo(32, WORD);
    /// What this deployment's order numbers start with.
    OrderPrefix(8, WORD);
    AccountId(48, NAME);
    /// A channel's name, or a name that the merchant gave to a list of channels.
    Method(32, NAME);
    SystemName(48, NAME);
    OperatorName(48, NAME);
    Region(32, NAME);
    Sku(64, VISIBLE);
    /// A promotion's code, which is matched in any letter case.
    PromotionCode(40, NAME);
    /// Our number for a batch of redemption codes.
    BatchNo(32, WORD);
    CounterKey(100, VISIBLE);
    SubscriptionNo(32, WORD);
    /// The plans among which a customer has one subscription at a time.
    Group(64, VISIBLE);
    /// The channel's id for a saved card or a signed agreement, or for the customer who holds it.
    MandateRef(255, VISIBLE);
    /// A source's id for a purchase or a subscription, such as a Play token. It is too long to be a key.
    PurchaseRef(2000, VISIBLE);
    /// A source's id for a product or a price.
    ProductRef(200, VISIBLE);
    /// The key of our copy of a purchase at a source.
    MirrorKey(100, VISIBLE);
    /// A short machine-readable code or name. It is never a message.
    ErrorCode(64, NAME);
    /// The channel's id for a session.
    SessionRef(128, VISIBLE);
    /// The channel's id for an attempt.
    AttemptRef(128, VISIBLE);
    /// The channel's id for a refund.
    RefundRef(128, VISIBLE);
    /// The channel's id for a dispute.
    DisputeRef(128, VISIBLE);
    /// The channel's id for an event.
    EventId(128, VISIBLE);
    /// An address of a watched account.
    Address(100, VISIBLE);
    /// A watched channel's id for a transaction.
    TransactionRef(100, VISIBLE);
    SlotKey(200, VISIBLE);
    DayKey(100, VISIBLE);
    UsageKey(100, VISIBLE);
    EventKey(200, VISIBLE);
    ClaimKey(200, VISIBLE);
    CaseKey(100, VISIBLE);
    OutageKey(100, VISIBLE);
    AlertKey(300, VISIBLE);
    TaskKey(400, VISIBLE);
    /// 128 bits of SHA-256, in hex. It replaces text that is too long or too private to be a key.
    Digest(32, WORD);
}

/// A short name that is not an error, such as an app id or the type of an event. It has the same form as an error code.
pub type ShortName = ErrorCode;

impl Digest {
    pub fn of<Part: AsRef<[u8]>>(parts: impl IntoIterator<Item = Part>) -> Self {
        let mut hash = Sha256::new();
        for part in parts {
            // The length keeps ("ab", "c") apart from ("a", "bc").
            hash.update((part.as_ref().len() as u64).to_be_bytes());
            hash.update(part);
        }
        Self(hex::encode(&hash.finalize()[..16]).into())
    }

    pub(crate) fn number(&self) -> u64 {
        self.0.get(..16).and_then(|head| u64::from_str_radix(head, 16).ok()).unwrap_or_default()
    }
}

impl From<Digest> for EventId {
    fn from(digest: Digest) -> Self {
        Self(digest.0)
    }
}

impl OrderPrefix {
    /// An order number that holds the low 100 bits of `random`, five to a character.
    pub fn order_no(&self, random: u128) -> OrderNo {
        const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
        let digits: String = (0..20).map(|place| char::from(DIGITS[(random >> (5 * place)) as usize % 32])).collect();
        OrderNo(format!("{self}_{digits}").into())
    }

    pub fn issued(&self, order_no: &OrderNo) -> bool {
        order_no.as_str().rsplit_once('_').is_some_and(|(prefix, _)| prefix == self.as_str())
    }
}

/// The text with each full-width letter, digit and dash as its ASCII one. A Chinese keyboard types those.
pub(crate) fn half_width(text: &str) -> String {
    let narrow = |character: char| match character {
        '！'..='～' => char::from((u32::from(character) - 0xfee0) as u8),
        other => other,
    };
    text.chars().map(narrow).collect()
}

impl PromotionCode {
    /// Reads a code as a buyer has typed it.
    pub fn typed(text: &str) -> Option<Self> {
        half_width(text.trim()).parse().ok()
    }

    /// The form in which it is stored and compared.
    pub fn folded(&self) -> Self {
        Self(self.0.to_ascii_uppercase().into())
    }
}

impl SubscriptionNo {
    /// It holds 100 bits of `random`.
    pub fn random(random: u128) -> Self {
        Self(OrderPrefix("sub".into()).order_no(random).0)
    }
}

impl From<Sku> for Group {
    fn from(sku: Sku) -> Self {
        Self(sku.0)
    }
}

impl BatchNo {
    pub fn random(random: u64) -> Self {
        Self(format!("cb_{random:016x}").into())
    }
}

impl RefundNo {
    /// The number is as hard to guess as the order's, and is the same each time, so a repeated request finds its
    /// refund.
    pub(crate) fn derive(order_no: &OrderNo, origin: &str, reference: &str) -> Self {
        Self(format!("rf_{}", &Digest::of([order_no.as_str(), origin, reference]).as_str()[..28]).into())
    }
}

/// A session's place in its order, from 1. With the order's number it is our reference for the session.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SessionNo(pub u8);

impl SessionNo {
    /// The session of a payment that needed none, because its total was zero.
    pub const NONE: Self = Self(0);
}

impl fmt::Display for SessionNo {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A random number that identifies one request, lease or reconciliation run. A commit that finds another's token there
/// knows that it has been overtaken. One that finds its own knows that its earlier commit went through.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FencingToken(pub u64);
