//! With `RECORD_ROWS=FILE`, keeps each row that a test commits and that shows something no earlier row did.
//! That is how the frozen samples of a format are made.

use std::{
    collections::BTreeSet,
    fs::File,
    io::Write,
    sync::{LazyLock, Mutex},
};

use super::*;

const MAX_ROW_BYTES: usize = 5000;
/// Fields whose text is a variant's name.
const CHOICES: [&str; 20] = [
    "topic",
    "role",
    "purpose",
    "notice",
    "scope",
    "state",
    "stage",
    "status",
    "watch",
    "kind",
    "news",
    "fact",
    "cause",
    "holder",
    "closure",
    "fulfillment",
    "outcome",
    "waiting",
    "channel",
    "action",
];

type Record = Mutex<(File, BTreeSet<String>)>;

static RECORD: LazyLock<Option<Record>> =
    LazyLock::new(|| Some(Mutex::new((File::create(std::env::var_os("RECORD_ROWS")?).unwrap(), BTreeSet::new()))));

fn features(path: &str, value: &Value) -> Vec<String> {
    let field = path.rsplit('.').next().unwrap();
    match value {
        Value::Object(_) if field == "evidence" || field == "context" => vec![path.to_owned()],
        Value::Object(fields) => {
            fields.iter().flat_map(|(name, value)| features(&format!("{path}.{name}"), value)).collect()
        }
        Value::Array(entries) => entries.iter().flat_map(|value| features(path, value)).collect(),
        Value::String(text) if CHOICES.contains(&field) => vec![format!("{path}={text}")],
        _ => vec![format!("{path} {}", value.is_null())],
    }
}

pub(super) fn record(call: &Call) {
    let Some(record) = RECORD.as_ref().filter(|_| call.is_commit()) else { return };
    let (file, seen) = &mut *record.lock().unwrap();
    for row in call.puts().into_iter().map(|put| &put["Item"]) {
        let Some(doc) = document(row).filter(|_| row.to_string().len() < MAX_ROW_BYTES) else { continue };
        let (kind, known) = (row["pk"]["S"].as_str().unwrap().split('#').next().unwrap(), seen.len());
        seen.extend(features(kind, &doc));
        if seen.len() > known {
            writeln!(file, "{row}").unwrap();
        }
    }
}
