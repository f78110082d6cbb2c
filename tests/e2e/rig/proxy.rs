//! Sits between the AWS SDK and an engine, records each call, and does what the engines never do.

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};

use super::*;

#[derive(Debug, Clone)]
pub struct Call {
    pub operation: String,
    pub body: Value,
}

impl Call {
    pub fn is_commit(&self) -> bool {
        ["TransactWriteItems", "PutItem"].contains(&self.operation.as_str())
    }

    /// What a commit puts, each with its `Item` and its condition.
    pub fn puts(&self) -> Vec<&Value> {
        match self.operation.as_str() {
            "PutItem" => vec![&self.body],
            _ => list(&self.body["TransactItems"]).iter().map(|write| &write["Put"]).collect(),
        }
    }

    /// Whether it is a commit whose items hold this text.
    pub fn commits(&self, text: &str) -> bool {
        let documents = || json!(self.puts().iter().map(|put| document(&put["Item"])).collect::<Vec<_>>());
        self.is_commit() && (self.body.to_string().contains(text) || documents().to_string().contains(text))
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Fault {
    None,
    Down,
    Throttle,
    /// Cancels the transaction with this reason on its first item.
    Cancel(&'static str),
    /// Carried out, and answered with an error.
    LoseReply,
    /// Carried out at once, and answered after this long.
    SlowReply(Duration),
    /// Not carried out, and answered as if all were well: a lost message, or an index that has not caught up.
    Swallow,
    Twice,
    /// A batch of reads is answered with all its keys left over.
    Unprocessed,
}

type Rule = Box<dyn FnMut(&Call) -> Fault + Send>;

#[derive(Clone)]
pub struct Proxy {
    pub url: String,
    engine: String,
    http: reqwest::Client,
    calls: Arc<Mutex<Vec<Call>>>,
    rule: Arc<Mutex<Rule>>,
}

impl Proxy {
    pub async fn start(engine: String) -> Self {
        let port = Port::bind(0).await.unwrap();
        let (http, rule) =
            (paylatch_sandbox::http_client(), Arc::new(Mutex::new(Box::new(|_: &Call| Fault::None) as Rule)));
        let proxy = Self { url: port.url.clone(), engine, http, calls: Arc::default(), rule };
        port.serve(
            Router::new().fallback(relay).layer(axum::extract::DefaultBodyLimit::disable()).with_state(proxy.clone()),
        );
        proxy
    }

    pub fn inject(&self, rule: impl FnMut(&Call) -> Fault + Send + 'static) {
        *self.rule.lock().unwrap() = Box::new(rule);
    }

    /// For the calls that match, and only so many times.
    pub fn inject_when(&self, mut times: usize, matches: impl Fn(&Call) -> bool + Send + 'static, fault: Fault) {
        self.inject(move |call| {
            let hit = times > 0 && matches(call);
            times -= usize::from(hit);
            if hit { fault } else { Fault::None }
        });
    }

    pub fn heal(&self) {
        self.inject(|_| Fault::None);
    }

    /// The calls since this was last asked.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.calls.lock().unwrap())
    }

    /// A DynamoDB call that goes round the proxy.
    pub async fn directly(&self, operation: &str, body: &Value) -> Value {
        let request = self.http.post(&self.engine).header("x-amz-target", format!("DynamoDB_20120810.{operation}"));
        let signature = "AWS4-HMAC-SHA256 Credential=local/20260101/us-east-1/dynamodb/aws4_request, SignedHeaders=host, Signature=0";
        let request = request.header("authorization", signature).header("x-amz-date", "20260101T000000Z");
        let answer = answer(request.header("content-type", "application/x-amz-json-1.0").body(body.to_string())).await;
        assert_eq!(answer.status, 200, "{}", answer.body);
        answer.body
    }
}

pub fn aws_reply(status: u16, body: impl IntoResponse) -> Response {
    (StatusCode::from_u16(status).unwrap(), [("content-type", "application/x-amz-json-1.0")], body).into_response()
}

async fn relay(State(proxy): State<Proxy>, headers: HeaderMap, body: Bytes) -> Response {
    let operation = headers["x-amz-target"].to_str().unwrap().rsplit('.').next().unwrap().to_owned();
    let call = Call { operation, body: serde_json::from_slice(&body).unwrap() };
    samples::record(&call);
    let fault = proxy.rule.lock().unwrap()(&call);
    proxy.calls.lock().unwrap().push(call.clone());

    let forward = async || {
        let response = proxy.http.post(&proxy.engine).headers(headers.clone()).body(body.clone()).send().await.unwrap();
        aws_reply(response.status().as_u16(), response.bytes().await.unwrap())
    };
    let error = |status, name: &str, reasons: Value| {
        let name = format!("com.amazonaws.dynamodb.v20120810#{name}");
        aws_reply(status, json!({ "__type": name, "message": "injected", "CancellationReasons": reasons }).to_string())
    };
    match fault {
        Fault::None => forward().await,
        Fault::Down => error(500, "InternalServerError", Value::Null),
        Fault::Throttle => error(400, "ThrottlingException", Value::Null),
        Fault::Cancel(reason) if call.operation == "PutItem" => {
            error(400, &format!("{}Exception", reason.trim_end_matches("Error")), Value::Null)
        }
        Fault::Cancel(reason) => {
            let codes =
                (0..list(&call.body["TransactItems"]).len()).map(|index| if index == 0 { reason } else { "None" });
            error(400, "TransactionCanceledException", codes.map(|code| json!({ "Code": code })).collect())
        }
        Fault::LoseReply => {
            forward().await;
            error(500, "InternalServerError", Value::Null)
        }
        Fault::SlowReply(delay) => {
            let response = forward().await;
            tokio::time::sleep(delay).await;
            response
        }
        Fault::Swallow => aws_reply(200, json!({ "Items": [], "Successful": [], "Failed": [] }).to_string()),
        Fault::Unprocessed => aws_reply(200, json!({ "UnprocessedKeys": call.body["RequestItems"] }).to_string()),
        Fault::Twice => {
            forward().await;
            forward().await
        }
    }
}
