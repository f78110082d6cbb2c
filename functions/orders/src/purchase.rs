//! Checks on the parts of an order that are the caller's own text.

use paylatch_domain::model::OrderNo;
use paylatch_gateway::{config::origin_of, http::web::ApiError};
use serde_json::value::RawValue;
use url::Url;

use crate::caller::Post;

const MAX_URL_BYTES: usize = 1024;
const MAX_METADATA_BYTES: usize = 2048;
const MAX_QUANTITY: u32 = 10_000;

pub fn quantity(field: &str, given: Option<u32>) -> Result<u32, ApiError> {
    let quantity = Some(given.unwrap_or(1)).filter(|quantity| (1..=MAX_QUANTITY).contains(quantity));
    quantity.ok_or_else(|| ApiError::bad_request(format!("{field}: must be from 1 to 10000")))
}

pub fn metadata(given: Option<Box<RawValue>>) -> Result<Option<String>, ApiError> {
    match given.as_deref().map(RawValue::get) {
        Some(text) if !text.starts_with('{') || text.len() > MAX_METADATA_BYTES => {
            Err(ApiError::bad_request("metadata: must be a JSON object of at most 2 KiB"))
        }
        text => Ok(text.map(str::to_owned)),
    }
}

/// An address that a page of ours may link to.
pub fn page_url(field: &str, text: &str) -> Result<Url, ApiError> {
    let refuse = |problem: &str| ApiError::bad_request(format!("{field}: {problem}"));
    let url = Url::parse(text).ok().filter(|url| url.as_str().len() <= MAX_URL_BYTES);
    let url = url.ok_or_else(|| refuse("must be a whole URL of at most 1024 bytes"))?;
    if ["javascript", "vbscript", "data", "blob", "file", "about"].contains(&url.scheme()) {
        return Err(refuse("must be a web address or an app's own scheme"));
    }
    Ok(url)
}

/// Where the buyer is sent back to, with the order's number added to the query as `parameter`.
pub fn way_back<Body>(
    post: &Post<Body>,
    (field, given): (&str, Option<String>),
    parameter: &str,
    order_no: &OrderNo,
) -> Result<Option<String>, ApiError> {
    let Some(text) = given else { return Ok(None) };
    let mut url = page_url(field, &text)?;
    // Anyone can make an unsigned order, so allowing any URL would make us an open redirect.
    if post.system.is_none() && !post.gateway.config.allowed_origins.contains(&origin_of(&url)) {
        return Err(ApiError::bad_request(format!(
            "{field}: an unsigned order may return only to an origin in allowed_origins"
        )));
    }
    url.query_pairs_mut().append_pair(parameter, order_no.as_str());
    Ok(Some(url.into()))
}
