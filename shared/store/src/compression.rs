//! Compressing a row where that makes it cheaper to write. DynamoDB bills each write by the whole kilobyte, and twice in
//! a transaction.

use std::cell::RefCell;

use aws_sdk_dynamodb::{primitives::Blob, types::AttributeValue};
use flate2::{Compress, Compression, FlushCompress, Status};

use crate::codec::{self, BODY, COMPRESSED_BODY, DOCUMENT, FORMAT, PARTS, Row};

/// The first format that may be compressed.
const FIRST_FORMAT: u64 = 2;
const WRITE_UNIT_BYTES: usize = 1024;

thread_local! {
    /// Making one costs about as much as compressing a row.
    static COMPRESSOR: RefCell<Compress> = RefCell::new(Compress::new(Compression::default(), true));
}

/// The row with its document and its body compressed, if that saves a write unit. Otherwise it is left as it is.
pub(crate) fn if_cheaper(row: Row, format: u64) -> Row {
    let units = write_units(&row);
    if units == 1 || row.contains_key(PARTS) {
        return row;
    }
    let compress = |(name, value): (&String, &AttributeValue)| {
        let changed = match (name.as_str(), value) {
            (DOCUMENT, AttributeValue::S(json)) => Some(DOCUMENT).zip(deflate(json.as_bytes())),
            (BODY, AttributeValue::B(body)) => Some(COMPRESSED_BODY).zip(deflate(body.as_ref())),
            (FORMAT, _) => Some((FORMAT, codec::number(format.max(FIRST_FORMAT)))),
            _ => None,
        };
        changed.map_or_else(|| (name.clone(), value.clone()), |(name, value)| (name.to_owned(), value))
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

/// `None` unless the result is shorter.
fn deflate(bytes: &[u8]) -> Option<AttributeValue> {
    let mut compressed = Vec::with_capacity(bytes.len());
    let status = COMPRESSOR.with_borrow_mut(|compressor| {
        compressor.reset();
        compressor.compress_vec(bytes, &mut compressed, FlushCompress::Finish)
    });
    matches!(status, Ok(Status::StreamEnd)).then(|| AttributeValue::B(Blob::new(compressed)))
}
