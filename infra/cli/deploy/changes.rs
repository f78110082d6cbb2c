//! How one config differs from another, with no secret shown.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::terminal;

/// A text is shown only under one of these keys. Any other may be a secret, as even a URL can be.
const PUBLIC_KEYS: [&str; 24] = [
    "ack",
    "allowed_origins",
    "billing",
    "channel",
    "currencies",
    "desk_format",
    "events",
    "id",
    "max_daily",
    "max_payment",
    "max_refund",
    "methods",
    "name",
    "order_prefix",
    "pager_format",
    "pay_page",
    "plans",
    "public_url",
    "region",
    "render_types",
    "role",
    "routing",
    "time_zone",
    "timing",
];

struct Setting<'a> {
    value: &'a Value,
    is_public: bool,
}

/// A line for each setting that is added, removed or changed.
pub fn between(before: &Value, after: &Value) -> Vec<String> {
    let [before, after] = [before, after].map(|config| {
        let mut settings = BTreeMap::new();
        collect(&mut settings, String::new(), Setting { value: config, is_public: false });
        settings
    });
    let mut lines = BTreeMap::new();
    for (path, old) in &before {
        match after.get(path) {
            None => lines.insert(path, format!("- {path}: {old}")),
            Some(new) if new.value != old.value => lines.insert(path, format!("~ {path}: {old} -> {new}")),
            Some(_) => None,
        };
    }
    let added = after.iter().filter(|(path, _)| !before.contains_key(*path));
    lines.extend(added.map(|(path, new)| (path, format!("+ {path}: {new}"))));
    lines.values().map(|line| terminal::line(line)).collect()
}

/// A table in a list is known by its id or its name, so that moving it changes nothing.
fn collect<'a>(settings: &mut BTreeMap<String, Setting<'a>>, path: String, setting: Setting<'a>) {
    let Setting { value, is_public } = setting;
    match value {
        Value::Object(table) => {
            for (key, value) in table {
                let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                collect(settings, path, Setting { value, is_public: is_public || PUBLIC_KEYS.contains(&key.as_str()) });
            }
        }
        Value::Array(tables) if tables.iter().any(Value::is_object) => {
            for (index, value) in tables.iter().enumerate() {
                let name = value["id"].as_str().or(value["name"].as_str()).map_or(index.to_string(), str::to_owned);
                collect(settings, format!("{path}[{name}]"), Setting { value, is_public });
            }
        }
        _ => drop(settings.insert(path, setting)),
    }
}

impl std::fmt::Display for Setting<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.is_public || self.value.is_boolean() || self.value.is_number() {
            self.value.fmt(formatter)
        } else {
            formatter.write_str("(hidden)")
        }
    }
}
