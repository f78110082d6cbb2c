//! JSON Web Signatures in their compact form. The adapter fixes the algorithm, and a header never chooses it.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde_json::Value;

use super::json::Object;

/// Apple's notifications are the longest, at about 20 KB.
const MAX_BYTES: usize = 100 << 10;

/// Nothing in it can be trusted until `signature` has been checked against `signed`.
pub(crate) struct Jws<'a> {
    pub header: Object,
    pub payload: Object,
    pub signed: &'a [u8],
    pub signature: Vec<u8>,
}

impl<'a> Jws<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        let (signed, signature) = text.rsplit_once('.').filter(|_| text.len() <= MAX_BYTES)?;
        let (header, payload) = signed.split_once('.')?;
        let object = |part: &str| Object::parse(&decode(part)?);
        Some(Self {
            header: object(header)?,
            payload: object(payload)?,
            signed: signed.as_bytes(),
            signature: decode(signature)?,
        })
    }
}

pub(crate) fn decode(text: &str) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(text).ok()
}

pub(crate) fn write(header: &Value, claims: &Value, sign: impl FnOnce(&[u8]) -> Vec<u8>) -> String {
    let signed = [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(sign(signed.as_bytes())))
}
