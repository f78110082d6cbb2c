//! What Apple's and Google's own packages accepted and refused (`scripts/interop`), and what becomes of it when damaged.

use std::sync::Arc;

use axum::{Json, Router, http::HeaderMap};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use paylatch::dev::local::Port;
use paylatch_channels::{Callback, Channel, registry, transport::http::Http};
use paylatch_domain::model::*;

use crate::{parsers::samples, rig::*};

fn vectors(store: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("../../interop/store-vectors.json")).unwrap()[store].clone()
}

fn build(name: &str, keys: Value) -> Arc<dyn Channel> {
    (registry::find(name).unwrap().build)(keys.as_object().unwrap().clone()).unwrap()
}

fn apple() -> Arc<dyn Channel> {
    build(
        "apple",
        json!({
            "base_url": "https://store.example", "bundle_id": "com.example.shop", "app_apple_id": 1_000_000_001,
            "issuer_id": "i", "key_id": "k", "private_key": paylatch_sandbox::apple::Key::generate().private_text(),
            "root_certificates": [vectors("apple")["root"]], "products": { "month": "pro_month" },
        }),
    )
}

/// The text with one bit changed, for each byte in turn.
fn with_each_byte_changed(text: &str) -> impl Iterator<Item = String> {
    (0..text.len()).map(|at| {
        let mut bytes = text.as_bytes().to_vec();
        bytes[at] ^= 1 << (at % 7);
        String::from_utf8(bytes).unwrap()
    })
}

/// The signed text with its header, and then its payload, replaced by mutations of itself.
fn with_parts_mutated(signed: &str) -> Vec<String> {
    let parts: Vec<_> = signed.split('.').collect();
    let mutations = |index: usize| {
        let json = String::from_utf8(URL_SAFE_NO_PAD.decode(parts[index]).unwrap()).unwrap();
        samples(json, 300)
            .into_iter()
            .map(|bytes| signed.replace(parts[index], &URL_SAFE_NO_PAD.encode(bytes)))
            .collect::<Vec<_>>()
    };
    let whole = samples(signed.to_owned(), 300).into_iter().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    whole.chain(mutations(0)).chain(mutations(1)).filter(|text| text != signed).collect()
}

#[test]
fn we_accept_and_refuse_the_transactions_that_apples_library_does() {
    let (vectors, apple) = (vectors("apple"), apple());
    let inspect = |signed: &Value| apple.store().unwrap().inspect(signed.as_str().unwrap());
    let purchase = format!("Production:{}", vectors["purchase_id"].as_str().unwrap());
    for signed in vectors["sound"].as_object().unwrap().values() {
        assert_eq!(inspect(signed).unwrap().names.purchase.as_str(), purchase);
    }
    for (flaw, signed) in vectors["unsound"].as_object().unwrap() {
        assert!(inspect(signed).is_err(), "{flaw}");
    }
    let body = json!({ "signedPayload": vectors["notification"] }).to_string();
    let verify = |body: &[u8]| {
        apple.verify(&Callback { headers: &HeaderMap::new(), body, now: Timestamp(0) }).map(|found| found.fact)
    };
    let fact = verify(body.as_bytes());
    assert!(matches!(&fact, Some(Fact::Hint(hint)) if hint.purchase.as_str() == purchase));
    assert!(samples(body, 300).iter().all(|body| verify(body).is_none_or(|found| Some(found) == fact)));
}

#[test]
fn no_changed_transaction_of_apples_is_accepted() {
    let (vectors, apple) = (vectors("apple"), apple());
    let signed = vectors["sound"]["plain"].as_str().unwrap();
    for changed in with_each_byte_changed(signed).chain(with_parts_mutated(signed)) {
        assert!(apple.store().unwrap().inspect(&changed).is_err(), "{changed}");
    }
}

#[tokio::test]
async fn a_push_is_accepted_with_the_token_that_googles_library_accepts_and_with_no_changed_one() {
    let vectors = vectors("google_play");
    let keys = vectors["keys"].clone();
    let url = Port::bind(0).await.unwrap().serve(Router::new().fallback(async move || Json(keys)));
    let play = build(
        "google_play",
        json!({
            "base_url": url, "token_url": url, "keys_url": url, "package_name": "com.example.shop", "client_email": "a@example.com",
            "private_key": key_file("merchant.pem"), "push_email": "push@example.iam.gserviceaccount.com",
            "push_audience": vectors["audience"], "products": { "pro": "pro_month" },
        }),
    );
    let (token, body) = (vectors["token"].as_str().unwrap(), vectors["body"].as_str().unwrap());
    let now = Timestamp(vectors["at_ms"].as_i64().unwrap());
    let headers = |token: &str| {
        Some(HeaderMap::from_iter([(axum::http::header::AUTHORIZATION, format!("Bearer {token}").parse().ok()?)]))
    };
    let verify = |token: &str, body: &[u8], now| play.verify(&Callback { headers: &headers(token)?, body, now });
    play.fetch_keys(&Http::new(HOUR), &Callback { headers: &headers(token).unwrap(), body: &[], now }).await;

    assert!(matches!(verify(token, body.as_bytes(), now).unwrap().fact, Fact::Hint(_)));
    assert!(verify(token, body.as_bytes(), now + 2 * HOUR).is_none());
    for changed in with_each_byte_changed(token).chain(with_parts_mutated(token)) {
        assert!(verify(&changed, body.as_bytes(), now).is_none(), "{changed}");
    }
    // Google does not sign the body, so whatever it holds is at most a hint.
    for body in samples(body.to_owned(), 300) {
        let fact = verify(token, &body, now).map(|found| found.fact);
        assert!(matches!(fact, None | Some(Fact::Hint(_) | Fact::Unhandled | Fact::Malformed(_))), "{fact:?}");
        let inspected = play.store().unwrap().inspect(&String::from_utf8_lossy(&body));
        assert!(inspected.is_err() || !body.contains(&b'/'));
    }
}
