//! Compact JSON Web Signatures.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde_json::Value;

pub(crate) fn write(header: &Value, payload: &Value, sign: impl FnOnce(&[u8]) -> Vec<u8>) -> String {
    let signed = [header, payload].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(sign(signed.as_bytes())))
}

/// The header and the payload, if `verify` accepts the message and its signature.
pub(crate) fn read(text: &str, verify: impl FnOnce(&[u8], &[u8]) -> bool) -> Option<(Value, Value)> {
    let (signed, signature) = text.rsplit_once('.')?;
    let (header, payload) = signed.split_once('.')?;
    let part = |text| serde_json::from_slice(&URL_SAFE_NO_PAD.decode(text).ok()?).ok();
    part(header)
        .zip(part(payload))
        .filter(|_| URL_SAFE_NO_PAD.decode(signature).is_ok_and(|signature| verify(signed.as_bytes(), &signature)))
}
