//! Reading the configuration from a file or from the deployed secret, with every `env:` and `file:` reference resolved.

use std::{fs::File, io::Read, path::Path};

use base64::{Engine, engine::general_purpose::STANDARD};
use encoding_rs::{Encoding, UTF_8};
use paylatch_channels::transport::settings::Invalid;
use serde_json::{Map, Value};

use super::Config;

const MAX_FILE_BYTES: u64 = 4 << 20;
/// Secrets Manager's limit.
const MAX_SECRET_BYTES: usize = 64 << 10;

#[derive(Debug, thiserror::Error)]
#[error("{file}: {invalid}")]
pub struct ConfigError {
    pub file: String,
    pub invalid: Invalid,
}

/// It holds secrets, so it has no `Debug`.
#[derive(Clone)]
pub struct Document(Map<String, Value>);

impl Document {
    /// Reads and checks a file. `public_url` is used if the file has none.
    pub fn load(path: &Path, public_url: Option<&str>) -> Result<(Self, Config), ConfigError> {
        Self::load_edited(path, |table| {
            if let Some(url) = public_url {
                table.entry("public_url").or_insert(url.into());
            }
        })
    }

    /// Reads and checks a file, as `edit` leaves it. A reference that `edit` removes is never resolved.
    pub fn load_edited(path: &Path, edit: impl FnOnce(&mut Map<String, Value>)) -> Result<(Self, Config), ConfigError> {
        let load = || {
            let text = read(path).and_then(|bytes| text_of(&bytes)).map_err(|problem| Invalid::new("", problem))?;
            let document = Self::from_edited_toml(&text, path.parent().unwrap_or(Path::new("")), edit)?;
            Config::new(&document).map(|config| (document, config))
        };
        load().map_err(|invalid| ConfigError { file: path.display().to_string(), invalid })
    }

    /// `file:` paths are relative to `folder`.
    pub fn from_toml(text: &str, folder: &Path) -> Result<Self, Invalid> {
        Self::from_edited_toml(text, folder, |_| {})
    }

    pub fn from_edited_toml(
        text: &str,
        folder: &Path,
        edit: impl FnOnce(&mut Map<String, Value>),
    ) -> Result<Self, Invalid> {
        // The parser's own display quotes the line, which may hold a secret.
        let mut table: Map<String, Value> = toml::from_str(text).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start);
            let line = text.bytes().take(start).filter(|byte| *byte == b'\n').count() + 1;
            Invalid::new(format!("line {line}"), format!("is not valid TOML: {}", error.message()))
        })?;
        edit(&mut table);
        table.iter_mut().try_for_each(|(key, value)| resolve(value, key, folder))?;
        Ok(Self(table))
    }

    /// `None` for the empty secret that a new stack starts with.
    pub fn from_secret(text: &str) -> Result<Option<Self>, Invalid> {
        let table: Map<String, Value> =
            serde_json::from_str(text).map_err(|_| Invalid::new("", "is not a JSON object"))?;
        Ok((!table.is_empty()).then_some(Self(table)))
    }

    /// Everything but the products, which go to the table.
    pub fn to_secret(&self) -> Result<String, Invalid> {
        let mut table = self.0.clone();
        table.remove("products");
        let text = Value::Object(table).to_string();
        if text.len() > MAX_SECRET_BYTES {
            let problem = format!("is {} bytes without its products, and a secret holds 64 KB: shorten it", text.len());
            return Err(Invalid::new("", problem));
        }
        Ok(text)
    }

    /// It holds the secrets in clear.
    pub fn value(&self) -> Value {
        Value::Object(self.0.clone())
    }
}

/// The TOML parser bounds the depth.
fn resolve(value: &mut Value, key: &str, folder: &Path) -> Result<(), Invalid> {
    match value {
        Value::Array(values) => values
            .iter_mut()
            .enumerate()
            .try_for_each(|(index, value)| resolve(value, &format!("{key}[{index}]"), folder)),
        Value::Object(table) => {
            table.iter_mut().try_for_each(|(name, value)| resolve(value, &format!("{key}.{name}"), folder))
        }
        Value::String(text) => {
            let found = if let Some(name) = text.strip_prefix("env:") {
                std::env::var(name).map_err(|_| format!("the environment variable {name} is not set: set it"))
            } else if let Some(path) = text.strip_prefix("file:") {
                read_value(&folder.join(path)).map_err(|problem| format!("{} {problem}", folder.join(path).display()))
            } else {
                return Ok(());
            };
            *text = found.map_err(|problem| Invalid::new(key, problem))?.trim().to_owned();
            Ok(())
        }
        _ => Ok(()),
    }
}

/// A certificate or a key in DER is given as base64, because the deployed secret holds only text. No text starts as DER
/// does.
fn read_value(path: &Path) -> Result<String, String> {
    let bytes = read(path)?;
    if matches!(bytes[..], [0x30, 0x81..=0x83, ..]) { Ok(STANDARD.encode(bytes)) } else { text_of(&bytes) }
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| format!("cannot be read: {error}"))? as u64 > MAX_FILE_BYTES {
        return Err("is larger than 4 MiB".to_owned());
    }
    Ok(bytes)
}

/// UTF-8, or UTF-16 with a byte order mark, as Windows tools write it.
fn text_of(bytes: &[u8]) -> Result<String, String> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    let text = text.filter(|text| !text.contains('\0')).ok_or("is not UTF-8 text: save it as UTF-8")?;
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}
