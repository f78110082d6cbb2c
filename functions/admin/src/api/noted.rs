//! The `note` with which an operator may say why, on an action that needs none.

use std::collections::BTreeMap;

use aide::{OperationInput, generate::GenContext, openapi::Operation};
use axum::extract::{FromRequest, Request};
use paylatch_gateway::http::{
    requests::check_note,
    schemas,
    web::{self, ApiError},
};
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{json, value::RawValue};

/// A JSON body, and the `note` that it had beside its own fields. An empty body stands for an empty object.
pub struct Noted<T>(pub T, pub Option<String>);

/// For an action that takes nothing else.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OnlyNote {}

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Noted<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        let body = web::read_body(request.into_body(), web::MAX_BODY_BYTES).await?;
        let body = if body.trim_ascii().is_empty() { b"{}" } else { &body[..] };
        let mut fields: BTreeMap<String, Box<RawValue>> = web::parse(body)?;
        let Some(note) = fields.remove("note") else { return Ok(Self(web::parse(body)?, None)) };
        let note: Option<String> =
            serde_json::from_str(note.get()).map_err(|_| ApiError::bad_request("note: must be text"))?;
        note.as_deref().map(check_note).transpose()?;
        Ok(Self(web::parse(&serde_json::to_vec(&fields).map_err(ApiError::bad_request)?)?, note))
    }
}

impl<T: JsonSchema> OperationInput for Noted<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        schemas::add_json_body::<T>(context, operation);
        let schema = &mut context.schema.definitions_mut()[T::schema_name().as_ref()];
        let has_own_fields =
            schema["properties"].as_object().is_some_and(|fields| fields.keys().any(|name| name != "note"));
        schema["properties"]["note"] = json!({
            "description": "Why, for the audit trail.", "type": ["string", "null"], "minLength": 1, "maxLength": 2000,
        });
        let bodies = operation.request_body.iter_mut().filter_map(|body| body.as_item_mut());
        bodies.for_each(|body| body.required = has_own_fields);
    }
}
