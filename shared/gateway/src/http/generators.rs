//! Rewriting an OpenAPI description into the forms that client generators can read. Its meaning stays the same.

use serde_json::{Map, Value, json};

/// Gives a name of its own to each variant of a payload and each webhook's body, and makes every enum a plain one.
pub fn simplify(document: &mut Value) {
    let mut named = Map::new();
    let mut refer = |name: String, schema: &mut Value| {
        let reference = json!({ "$ref": format!("#/components/schemas/{name}") });
        named.insert(name, std::mem::replace(schema, reference));
    };
    for variant in document["components"]["schemas"]["Payload"]["anyOf"].as_array_mut().into_iter().flatten() {
        refer(variant["title"].as_str().unwrap_or_default().to_owned(), variant);
    }
    for (topic, webhook) in document["webhooks"].as_object_mut().into_iter().flatten() {
        let words: String = topic.split(['.', '_']).map(|word| word[..1].to_uppercase() + &word[1..]).collect();
        refer(words + "Event", &mut webhook["post"]["requestBody"]["content"]["application/json"]["schema"]);
    }
    if let Some(schemas) = document["components"]["schemas"].as_object_mut() {
        schemas.values_mut().for_each(join_strings);
        schemas.extend(named);
    }
}

/// An enum that has a documented variant is derived as a choice between several schemas.
fn join_strings(schema: &mut Value) {
    let Some(choices) = schema["oneOf"].as_array().filter(|choices| choices.iter().all(|one| one["type"] == "string"))
    else {
        return;
    };
    let values_of = |choice: &Value| choice["enum"].as_array().cloned().unwrap_or(vec![choice["const"].clone()]);
    let note_on =
        |choice: &Value| Some(format!("`{}`: {}", choice["const"].as_str()?, choice["description"].as_str()?));
    let values: Vec<_> = choices.iter().flat_map(values_of).collect();
    let notes: Vec<_> = choices.iter().filter_map(note_on).collect();
    *schema = json!({ "type": "string", "enum": values, "description": notes.join(" ") });
}
