//! Compressing a row where that makes it cheaper to write. DynamoDB bills each write by the whole kilobyte, and twice in
//! a transaction.

use std::io::Read;

use aws_sdk_dynamodb::{primitives::Blob, types::AttributeValue};
use flate2::{Compression, bufread::ZlibEncoder};

use crate::codec::{self, BODY, COMPRESSED_BODY, DOCUMENT, FORMAT, PARTS, Row};

/// The first format that may be compressed.
const FIRST_FORMAT: u64 = 2;
const WRITE_UNIT_BYTES: usize = 1024;

/// The row with its document and its body compressed, if that saves a write unit. Otherwise it is left as it is.
pub(crate) fn if_cheaper(row: Row, format: u64) -> Row {
    let units = write_units(&row);
    if units == 1 || row.contains_key(PARTS) {
        return row;
    }
    let compress = |(name, value): (&String, &AttributeValue)| match (name.as_str(), value) {
        (DOCUMENT, AttributeValue::S(json)) => (name.clone(), deflate(json.as_bytes())),
        (BODY, AttributeValue::B(body)) => (COMPRESSED_BODY.to_owned(), deflate(body.as_ref())),
        (FORMAT, _) => (name.clone(), codec::number(format.max(FIRST_FORMAT))),
        _ => (name.clone(), value.clone()),
    };
    let compressed = row.iter().map(compress).collect();
    if write_units(&compressed) < units { compressed } else { row }
}

/// A number is counted as its text and a byte, which is no less than DynamoDB counts.
fn write_units(row: &Row) -> usize {
    let bytes = |value: &AttributeValue| match value {
        AttributeValue::S(text) => text.len(),
        AttributeValue::N(text) => text.len() + 1,
        other => other.as_b().map_or(0, |blob| blob.as_ref().len()),
    };
    row.iter().map(|(name, value)| name.len() + bytes(value)).sum::<usize>().div_ceil(WRITE_UNIT_BYTES)
}

fn deflate(bytes: &[u8]) -> AttributeValue {
    let mut compressed = Vec::new();
    ZlibEncoder::new(bytes, Compression::default()).read_to_end(&mut compressed).expect("memory can be read");
    AttributeValue::B(Blob::new(compressed))
}
