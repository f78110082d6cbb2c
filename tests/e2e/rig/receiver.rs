//! Stands for the business systems, the desk and the pager, each at a path of its own.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    body::Bytes,
    extract::{Path as UrlPath, State},
    http::{HeaderMap, StatusCode},
    response::IntoResponse,
    routing::any,
};
use tokio::sync::watch;

use super::*;

#[derive(Debug, Clone)]
pub struct Posted {
    pub headers: HeaderMap,
    pub bytes: Bytes,
    pub body: Value,
}

/// A status and a body, or `None` to hold requests until there is one.
type Manner = Option<(u16, &'static str)>;

#[derive(Clone)]
pub struct Receiver {
    pub url: String,
    posts: Arc<Mutex<Vec<(String, Posted)>>>,
    manners: watch::Sender<HashMap<String, Manner>>,
}

impl Receiver {
    pub async fn start() -> Self {
        let port = Port::bind(0).await.unwrap();
        let receiver = Self { url: port.url.clone(), posts: Arc::default(), manners: watch::Sender::default() };
        port.serve(Router::new().route("/{who}", any(receive)).with_state(receiver.clone()));
        receiver
    }

    pub fn answer(&self, who: &str, status: u16, body: &'static str) {
        self.manners.send_modify(|manners| _ = manners.insert(who.into(), Some((status, body))));
    }

    pub fn hang(&self, who: &str) {
        self.manners.send_modify(|manners| _ = manners.insert(who.into(), None));
    }

    pub fn posts(&self, who: &str) -> Vec<Posted> {
        self.posts.lock().unwrap().iter().filter(|(to, _)| to == who).map(|(_, posted)| posted.clone()).collect()
    }

    pub async fn wait(&self, who: &str, count: usize) -> Vec<Posted> {
        eventually(&format!("{count} posts to {who}"), async || {
            Some(self.posts(who)).filter(|posts| posts.len() >= count)
        })
        .await
    }
}

async fn receive(
    State(receiver): State<Receiver>,
    UrlPath(who): UrlPath<String>,
    headers: HeaderMap,
    bytes: Bytes,
) -> impl IntoResponse {
    let posted = Posted { headers, body: serde_json::from_slice(&bytes).unwrap_or_default(), bytes };
    receiver.posts.lock().unwrap().push((who.clone(), posted));
    let manner = |manners: &HashMap<String, Manner>| manners.get(&who).copied().unwrap_or(Some((200, "SUCCESS")));
    let (status, body) =
        manner(&receiver.manners.subscribe().wait_for(|manners| manner(manners).is_some()).await.unwrap()).unwrap();
    (StatusCode::from_u16(status).unwrap(), [("location", "/elsewhere")], body)
}
