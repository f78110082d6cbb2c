//! An item as DynamoDB holds it: a JSON document with its format, its version and its index keys.

use std::{collections::HashMap, io::Read, sync::Arc};

use aws_sdk_dynamodb::{primitives::Blob, types::AttributeValue};
use flate2::bufread::ZlibDecoder;
use paylatch_domain::{Versioned, model::*};

use crate::{
    StoreError, index,
    schema::{EXPIRES, KEY},
};

pub(crate) type Row = HashMap<String, AttributeValue>;

pub(crate) const FORMAT: &str = "format";
pub(crate) const VERSION: &str = "version";
pub(crate) const DOCUMENT: &str = "doc";
pub(crate) const BODY: &str = "body";
/// An event's body, when it is compressed. A document keeps its attribute, and is then binary.
pub(crate) const COMPRESSED_BODY: &str = "zlib_body";
const MAX_INFLATED_BYTES: u64 = 4 << 20;
pub(crate) const NEXT_TURN: &str = "next_turn";
/// How many further rows hold the rest of an event's body.
pub(crate) const PARTS: &str = "parts";
/// This is well under DynamoDB's limit of 400 KB for a row.
const PART_BYTES: usize = 256 << 10;

pub(crate) fn number(value: impl ToString) -> AttributeValue {
    AttributeValue::N(value.to_string())
}

pub(crate) fn text<'a>(row: &'a Row, name: &str) -> Option<&'a str> {
    row.get(name)?.as_s().ok().map(String::as_str)
}

fn count(row: &Row, name: &str) -> Option<u64> {
    row.get(name)?.as_n().ok()?.parse().ok()
}

pub(crate) fn next_turn(row: &Row) -> Option<Timestamp> {
    count(row, NEXT_TURN)?.try_into().ok().map(Timestamp)
}

/// The row's key. It fails for a kind of item that only a later release knows.
pub(crate) fn key_of(row: &Row) -> Result<Key, StoreError> {
    let stored = text(row, KEY).unwrap_or_default();
    let parse = || {
        let (kind, name) = stored.split_once('#')?;
        Some(Key { kind: kind.parse().ok()?, name: name.into() })
    };
    parse().ok_or_else(|| StoreError::UnknownKind(stored.to_owned()))
}

fn part_key(key: &Key, part: u64) -> String {
    format!("part#{part}#{key}")
}

/// The item's row, and further rows for any part of an event's body that does not fit in it.
pub(crate) fn encode(key: &Key, version: u64, item: &Item) -> (Row, Vec<Row>) {
    let blank = |name: String| {
        let mut row =
            Row::from([(KEY.to_owned(), AttributeValue::S(name)), (FORMAT.to_owned(), number(item.format()))]);
        row.extend(index::expiry(item).map(|at| (EXPIRES.to_owned(), number(at.0 / 1000 + 1))));
        row
    };
    let with_body = |mut row: Row, bytes: &[u8]| {
        row.insert(BODY.to_owned(), AttributeValue::B(Blob::new(bytes)));
        row
    };
    let mut row = blank(key.to_string());
    let json = serde_json::to_string(item).expect("items hold only strings, integers and maps keyed by strings");
    row.extend([(VERSION.to_owned(), number(version)), (DOCUMENT.to_owned(), AttributeValue::S(json))]);
    row.extend(index::keys(key, item).into_iter().map(|(name, value)| (name.to_owned(), AttributeValue::S(value))));
    row.extend(Pace::within(item).map(|pace| (NEXT_TURN.to_owned(), number(pace.next_turn.0))));

    let mut chunks = Event::within(item).into_iter().flat_map(|event| event.body.chunks(PART_BYTES));
    let Some(first) = chunks.next() else { return (row, Vec::new()) };
    let parts: Vec<_> = chunks.zip(1..).map(|(bytes, part)| with_body(blank(part_key(key, part)), bytes)).collect();
    if !parts.is_empty() {
        row.insert(PARTS.to_owned(), number(parts.len()));
    }
    (with_body(row, first), parts)
}

fn read_document(kind: Kind, stored: &AttributeValue) -> Option<Item> {
    let parse = |json: &str| Item::deserialize(kind, &mut serde_json::Deserializer::from_str(json)).ok();
    match stored {
        AttributeValue::B(compressed) => parse(str::from_utf8(&inflate(compressed)?).ok()?),
        plain => parse(plain.as_s().ok()?),
    }
}

fn read_body(row: &Row, parts: &[Row]) -> Option<Vec<u8>> {
    if let Some(compressed) = row.get(COMPRESSED_BODY) {
        return inflate(compressed.as_b().ok()?);
    }
    let chunks = std::iter::once(row).chain(parts).filter_map(|row| row.get(BODY)?.as_b().ok());
    Some(chunks.map(Blob::as_ref).collect::<Vec<_>>().concat())
}

fn inflate(compressed: &Blob) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    ZlibDecoder::new(compressed.as_ref()).take(MAX_INFLATED_BYTES).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

pub(crate) fn part_keys(key: &Key, row: &Row) -> Vec<String> {
    (1..=count(row, PARTS).unwrap_or(0)).map(|part| part_key(key, part)).collect()
}

pub(crate) fn decode(key: &Key, row: &Row, parts: &[Row]) -> Result<Versioned, StoreError> {
    let read = || {
        count(row, FORMAT).filter(|format| *format <= LATEST_FORMAT)?;
        let mut item = read_document(key.kind, row.get(DOCUMENT)?)?;
        if let Item::Event(event) = &mut item {
            Arc::make_mut(event).body = read_body(row, parts)?.into();
        }
        if let Item::Pace(pace) = &mut item {
            Arc::make_mut(pace).next_turn = next_turn(row)?;
        }
        Some(Versioned { version: count(row, VERSION)?, item })
    };
    read().ok_or_else(|| StoreError::Unreadable(key.clone()))
}
