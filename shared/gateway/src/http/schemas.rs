//! The pieces of an OpenAPI operation that our extractors add.

use aide::{
    generate::GenContext,
    openapi::{MediaType, Operation, ReferenceOr, RequestBody, Response, SchemaObject, StatusCode},
    operation::{self, ParamLocation},
};
use schemars::{JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings};

use super::web::ErrorBody;

pub const JSON: &str = "application/json";

pub(super) fn settings() -> SchemaSettings {
    SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into())
}

/// An entry for the `content` of a body or a reply.
pub fn content(media_type: &str, json_schema: Schema) -> (String, MediaType) {
    let schema = SchemaObject { json_schema, example: None, external_docs: None };
    (media_type.to_owned(), MediaType { schema: Some(schema), ..MediaType::default() })
}

/// The context's own generator describes replies, in which an optional field is always there, if only as null. In a
/// request it may be left out, so requests need a generator of their own.
fn describe_request(context: &mut GenContext, describe: impl FnOnce(&mut SchemaGenerator) -> Schema) -> Schema {
    let mut generator = settings().for_deserialize().into_generator();
    let schema = describe(&mut generator);
    for (name, definition) in generator.take_definitions(true) {
        context.schema.definitions_mut().entry(name).or_insert(definition);
    }
    schema
}

pub fn add_json_body<T: JsonSchema>(context: &mut GenContext, operation: &mut Operation) {
    let schema = describe_request(context, SchemaGenerator::subschema_for::<T>);
    let body = RequestBody { content: [content(JSON, schema)].into(), required: true, ..RequestBody::default() };
    operation::set_body(context, operation, body);
    add_errors(context, operation, &[400, 413]);
}

/// Adds each field of `T` as a parameter.
pub fn add_parameters<T: JsonSchema>(context: &mut GenContext, operation: &mut Operation, location: ParamLocation) {
    let schema = match location {
        ParamLocation::Query => describe_request(context, T::json_schema),
        // A client checks these against their own pattern, so it is written out in place.
        _ => T::json_schema(&mut settings().with(|settings| settings.inline_subschemas = true).into_generator()),
    };
    let parameters = operation::parameters_from_schema(context, schema, location);
    operation::add_parameters(context, operation, parameters);
}

/// Adds a reply in our error envelope for each status that has none yet.
pub fn add_errors(context: &mut GenContext, operation: &mut Operation, statuses: &[u16]) {
    let replies = &mut operation.responses.get_or_insert_default().responses;
    for status in statuses {
        let content = [content(JSON, context.schema.subschema_for::<ErrorBody>())].into();
        let reply = Response { description: meaning(*status).to_owned(), content, ..Response::default() };
        replies.entry(StatusCode::Code(*status)).or_insert(ReferenceOr::Item(reply));
    }
}

fn meaning(status: u16) -> &'static str {
    match status {
        400 => "The request is malformed. The message names the field",
        401 => "The key, the signature or the token is missing or wrong",
        403 => "The operator's role or limit does not allow this",
        404 => "Nothing has this number or key",
        409 => "It is in a state that does not allow this",
        413 => "The body is too large",
        422 => "The key or the reference was used with another body",
        429 => "Too many receipts are waiting for the store. Send it again in a few minutes",
        502 => "The channel opened no session. The error carries the order's number",
        _ => "No account can take it, or the gateway is busy or has no configuration",
    }
}
