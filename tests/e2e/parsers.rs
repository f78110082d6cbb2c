//! Arbitrary bytes and mutated payloads, for every parser and verifier that we wrote.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, HeaderValue};
use paylatch::dev::local::Port;
use paylatch_channels::{Callback, Channel, registry, transport::http::Http};
use paylatch_domain::model::{Fact, Progress, SessionHandle, SessionNo, Timestamp};
use paylatch_gateway::{
    config::{Config, Document},
    http::signing,
};
use paylatch_sandbox::clink::{self, Clink};
use proptest::{
    prelude::*,
    sample::Index,
    strategy::ValueTree,
    test_runner::{RngSeed, TestRunner},
};

use crate::rig::*;

const NOW: Timestamp = Timestamp(1_750_000_000_000);
const CONFIG: &str = include_str!("rig/paylatch.toml");
const ATTEMPT: &str = r#"{"orderId":"o_1","sessionId":"s_1","merchantReferenceId":"pl_1","status":"success","amountSubtotal":19.99,"originalCurrency":"USD","amountTotal":"20","paymentCurrency":"usd","paymentTime":1750000000000,"refundId":"r_1","refundAmount":5,"refundCurrency":"USD","chargeBackId":"d_1","disputeAmount":5,"disputeCurrency":"USD","evidenceDeadline":1750000000000}"#;

fn settings(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() }
}

/// Arbitrary bytes, or the sample with a few spans replaced by bytes or by awkward tokens.
fn mutated(sample: String) -> impl Strategy<Value = Vec<u8>> {
    let tokens = [
        "",
        "null",
        "[]",
        "{}",
        "-1",
        "0",
        "1e999",
        "9223372036854775808",
        "0.0000001",
        "\"\"",
        "\\u0000",
        "\\ud800",
        "é",
        "\n",
    ];
    let token = prop_oneof![
        prop::sample::select(tokens.to_vec()).prop_map(Vec::from),
        prop::collection::vec(any::<u8>(), 0..3)
    ];
    let edits = prop::collection::vec((any::<Index>(), any::<bool>(), token), 1..4).prop_map(move |edits| {
        edits.into_iter().fold(sample.clone().into_bytes(), |mut bytes, (at, whole_value, token)| {
            let from = |start: usize, ends: &[u8]| {
                bytes[start..].iter().position(|byte| ends.contains(byte)).map(|at| start + at)
            };
            let at = at.index(bytes.len().max(1));
            let value =
                from(at, b":=").and_then(|colon| Some(colon + 1..from(colon + 1, b",}\n")?)).filter(|_| whole_value);
            bytes.splice(value.unwrap_or(at..bytes.len().min(at + 1)), token);
            bytes
        })
    });
    prop_oneof![1 => prop::collection::vec(any::<u8>(), 0..200), 9 => edits]
}

fn event(kind: &str) -> String {
    format!(r#"{{"id":"e_1","type":"{kind}","created":1750000000000,"data":{{"object":{ATTEMPT}}}}}"#)
}

fn channel(name: &str, keys: Value) -> Arc<dyn Channel> {
    (registry::find(name).unwrap().build)(keys.as_object().unwrap().clone()).unwrap()
}

fn clink_at(url: &str) -> Arc<dyn Channel> {
    channel("clink", json!({ "base_url": url, "secret_key": "k", "webhook_secrets": "whsec_example" }))
}

fn clink_headers(body: &[u8]) -> [(&'static str, String); 3] {
    static SIGNER: std::sync::LazyLock<Clink> = std::sync::LazyLock::new(|| {
        let (url, secret_key, webhook_url) = Default::default();
        Clink::new(clink::Settings { url, secret_key, webhook_url, webhook_secret: "whsec_example".into() })
    });
    SIGNER.headers(NOW.0, body)
}

fn verify_clink(headers: &HeaderMap, body: &[u8]) -> Option<Fact> {
    clink_at("https://clink.example").verify(&Callback { headers, body, now: NOW }).map(|verified| verified.fact)
}

fn header_map(headers: &[(&str, String)]) -> HeaderMap {
    headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
}

fn config() -> Config {
    Config::new(&Document::from_toml(&CONFIG.replace("http:", "https:"), "".as_ref()).unwrap()).unwrap()
}

/// Every way to flip one bit of the body or of a header, that HTTP can carry.
pub fn with_one_bit_flipped(headers: &HeaderMap, body: &[u8], mut check: impl FnMut(&HeaderMap, &[u8])) {
    let flips = |bytes: &[u8]| {
        let flip = |bit: usize| {
            bytes.iter().enumerate().map(|(at, byte)| byte ^ (u8::from(at == bit / 8) << (bit % 8))).collect()
        };
        (0..bytes.len() * 8).map(flip).collect::<Vec<Vec<u8>>>()
    };
    flips(body).iter().for_each(|body| check(headers, body));
    for (name, value) in headers {
        for value in flips(value.as_bytes()).iter().filter_map(|bytes| HeaderValue::from_bytes(bytes).ok()) {
            let mut headers = headers.clone();
            headers.insert(name, value);
            check(&headers, body);
        }
    }
}

#[test]
fn no_verifier_accepts_a_changed_bit() {
    // Made with OpenSSL.
    let (body, vector) = (br#"{"id":"event_1"}"#, "9d4de54b29bbb4c9663b2c8c556f91bc2421644c34babe65a0e4968f61a040a5");
    assert_eq!(clink_headers(body)[2].1, vector);
    let headers = header_map(&clink_headers(body));
    assert!(verify_clink(&headers, body).is_some());
    with_one_bit_flipped(&headers, body, |headers, body| assert_eq!(verify_clink(headers, body), None));

    let (config, headers) = (config(), header_map(&shop().sign_as(NOW.0 / 1000, "nonce", body)));
    assert!(signing::verify(&config, &headers, body, NOW).unwrap().is_some());
    with_one_bit_flipped(&headers, body, |headers, body| {
        assert!(signing::verify(&config, headers, body, NOW).is_err())
    });

    let headers = header_map(&[("authorization", "Bearer admin-token".into())]);
    with_one_bit_flipped(&headers, b"", |headers, _| {
        let only_the_schemes_case = headers["authorization"].as_bytes()[..6].eq_ignore_ascii_case(b"bearer")
            && headers["authorization"].as_bytes()[6..] == *b" admin-token";
        assert_eq!(signing::is_operator(&config, headers), only_the_schemes_case);
    });
}

#[test]
fn the_older_envelope_reads_the_same() {
    let older = format!(r#"{{"id":"e_1","type":"order.succeeded","created":"2025-06-15T15:06:40Z","data":{ATTEMPT}}}"#);
    let [older, newer] = [older, event("order.succeeded")]
        .map(|body| verify_clink(&header_map(&clink_headers(body.as_bytes())), body.as_bytes()));
    assert!(matches!(newer, Some(Fact::Attempt(_))) && older == newer);
}

proptest! {
    #![proptest_config(settings(1500))]

    #[test]
    fn any_signed_body_reads_as_a_fact_that_can_be_stored_and_no_other_passes_for_it(
        (original, body) in prop::sample::select(vec!["order.succeeded", "order.failed", "session.expired", "refund.succeeded", "dispute.won"])
            .prop_flat_map(|kind| (Just(event(kind)), mutated(event(kind))))
    ) {
        let fact = verify_clink(&header_map(&clink_headers(&body)), &body).unwrap();
        prop_assert_eq!(&serde_json::from_value::<Fact>(json!(fact)).unwrap(), &fact);
        let passes = verify_clink(&header_map(&clink_headers(original.as_bytes())), &body).is_some();
        prop_assert_eq!(passes, body == original.as_bytes());
    }

    #[test]
    fn the_fake_channel_reads_anything(
        body in mutated(r#"{"provider_ref":"fake-pl_1-1","status":"succeeded","amount_minor":5,"currency":"usd"}"#.into())
    ) {
        let verified = channel("fake", json!({})).verify(&Callback { headers: &HeaderMap::new(), body: &body, now: NOW }).unwrap();
        prop_assert!(serde_json::from_slice::<Value>(&body).is_ok() || matches!(verified.fact, Fact::Malformed(_)));
    }

    #[test]
    fn a_damaged_config_is_read_or_refused_without_showing_a_secret(bytes in mutated(CONFIG.replace("http:", "https:"))) {
        let text = String::from_utf8_lossy(&bytes);
        let documents = [Document::from_toml(&text, "".as_ref()).map(Some), Document::from_secret(&text)];
        for read in documents.map(|document| document?.map(|document| Config::new(&document).map(drop)).transpose()) {
            let said = read.err().map(|invalid| invalid.to_string()).unwrap_or_default();
            prop_assert!(!["sk_test_key", "whsec_main", "shop-secret"].iter().any(|secret| said.contains(secret)), "{}", said);
        }
    }
}

fn session() -> SessionHandle {
    SessionHandle {
        order_no: "pl_1".parse().unwrap(),
        no: SessionNo(1),
        reference: "s_1".parse().unwrap(),
        expires_at: NOW,
    }
}

pub fn samples(sample: String, count: usize) -> Vec<Vec<u8>> {
    let (strategy, mut runner) = (mutated(sample), TestRunner::new(settings(0)));
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

#[tokio::test]
async fn no_reply_from_clink_is_read_as_a_success_unless_it_says_so() {
    let reply = Arc::new(Mutex::new(Vec::new()));
    let serve = axum::Router::new().fallback({
        let reply = reply.clone();
        async move || reply.lock().unwrap().clone()
    });
    let (clink, http) = (clink_at(&Port::bind(0).await.unwrap().serve(serve)), Http::new(Duration::from_secs(30)));
    let session = session();
    let (queries, mut successes) = (clink.queries().unwrap(), 0);
    for body in samples(format!(r#"{{"code":200,"total":1,"data":{ATTEMPT},"rows":[{ATTEMPT}]}}"#), 200) {
        let says_so =
            String::from_utf8_lossy(&body).contains(r#""success""#) && String::from_utf8_lossy(&body).contains("200");
        *reply.lock().unwrap() = body;
        drop(queries.session(&http, &session).await);
        let one = queries.attempt(&http, &"o_1".parse().unwrap()).await.ok().flatten();
        for answer in queries.attempts(&http, &session).await.unwrap_or_default().into_iter().chain(one) {
            successes += 1;
            assert!(says_so || answer.status.is_none_or(|status| status.success().is_none()));
        }
    }
    assert!(successes > 0);
}

#[tokio::test]
async fn a_checkout_that_clink_will_not_show_is_judged_by_its_orders() {
    for (status, body) in
        [(200, r#"{"code":404}"#), (200, r#"{"code":50012}"#), (400, r#"{"code":400}"#), (404, "Not Found")]
    {
        let orders = axum::routing::get(async || format!(r#"{{"code":200,"total":1,"rows":[{ATTEMPT}]}}"#));
        let serve = axum::Router::new().route("/order", orders).fallback(async move || aws_reply(status, body));
        let clink = clink_at(&Port::bind(0).await.unwrap().serve(serve));
        let answer = clink.queries().unwrap().session(&Http::new(Duration::from_secs(30)), &session()).await;
        assert_eq!(answer.unwrap().progress, Progress::Paid);
    }
}

#[tokio::test]
async fn no_request_body_gets_a_server_error() {
    let rig = Rig::start().await;
    let order = rig.api.order(json!({})).await;
    let create = r#"{"sku":"pro_year","method":"fake","quantity":2,"currency":"USDT","return_url":"https://a.example/","client":{"ip":"::1"},"customer":{"id":"c"},"metadata":{"k":1}}"#;
    let products =
        r#"{"products":[{"sku":"s","name":"n","prices":[{"currency":"USD","amount_minor":5}],"active":true}]}"#;
    let routes = [
        (reqwest::Method::POST, "/api/v2/orders".to_owned(), create),
        (reqwest::Method::POST, format!("/api/v2/orders/{}/retry", order.no), r#"{"method":"fake","force":true}"#),
        (
            reqwest::Method::POST,
            "/api/checkout/create".to_owned(),
            r#"{"productId":"pro_year","quantity":1,"successUrl":"app://x"}"#,
        ),
        (
            reqwest::Method::POST,
            "/api/v2/refunds".to_owned(),
            r#"{"order_no":"pl_1","biz_refund_ref":"r","amount_minor":5,"currency":"USD"}"#,
        ),
        (
            reqwest::Method::POST,
            "/api/v2/admin/cases/resolve".to_owned(),
            r#"{"key":"k","action":"refund","note":"n","reference":"t"}"#,
        ),
        (reqwest::Method::PUT, "/api/v2/admin/products".to_owned(), products),
    ];
    for (method, path, sample) in routes {
        for body in samples(sample.to_owned(), 150) {
            let request =
                rig.api.http.request(method.clone(), format!("{}{path}", rig.api.url)).bearer_auth("admin-token");
            let answer = answer(with_headers(request, shop().sign(&body)).body(body.clone())).await;
            let explained = (400..500).contains(&answer.status) && answer.body["error"]["message"].is_string();
            assert!(answer.status == 200 || explained, "{answer:?} for {}", String::from_utf8_lossy(&body));
        }
    }
}

#[tokio::test]
async fn a_bundle_of_roots_may_hold_other_blocks_and_text_between_its_certificates() {
    let (roots, key) = (include_str!("../interop/keys/roots.crt"), include_str!("../interop/keys/merchant.pem"));
    let receiver = Receiver::start().await;
    for bundle in
        [roots.to_owned(), format!("{key}{roots}"), format!("# Főtanúsítvány\n{roots}\n{key}"), key.to_owned()]
    {
        let http = Http::new(HOUR).trusting_bundle(Some(bundle.as_bytes().into()));
        let url = format!("{}/shop", receiver.url).parse().unwrap();
        assert_eq!(http.send(reqwest::Method::POST, url, |request| request).await.unwrap().status, 200);
    }
}
