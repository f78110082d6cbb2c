//! The least that a function can do to answer a question: one consistent read, of the key that is the request's body.

use aws_config::BehaviorVersion;
use aws_sdk_dynamodb::{Client, types::AttributeValue};
use lambda_http::{Error, Request, service_fn};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let client = Client::new(&aws_config::load_defaults(BehaviorVersion::latest()).await);
    let table = std::env::var("PAYLATCH_TABLE")?;
    lambda_http::run(service_fn(|request| read(&client, &table, request))).await
}

async fn read(client: &Client, table: &str, request: Request) -> Result<&'static str, Error> {
    let key = AttributeValue::S(String::from_utf8(request.body().to_vec())?);
    client
        .get_item()
        .table_name(table)
        .key("pk", key)
        .consistent_read(true)
        .send()
        .await?
        .item
        .ok_or("no such item")?;
    Ok("ok")
}
