//! What a release stored, sent or accepted must still open, be sent and be accepted. Add to `tests/fixtures/`,
//! and never change what is there: a failure here means that the code needs a default or a migration.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use flate2::read::GzDecoder;
use paylatch_domain::model::*;
use paylatch_gateway::{
    config::{Config, Document},
    outbound::webhooks::Webhook,
};
use paylatch_store::StatusIndex;
use strum::VariantArray;

use crate::rig::*;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn text(name: &str) -> String {
    std::fs::read_to_string(fixture(name)).unwrap()
}

fn lines(name: &str) -> Vec<Value> {
    text(name).lines().map(|line| line.parse().unwrap()).collect()
}

/// Asserts that `now` holds all that `then` did. It may have gained fields.
#[track_caller]
fn keeps(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            for (name, then) in then {
                keeps(
                    now.get(name).unwrap_or_else(|| panic!("{place} has lost {name}")),
                    then,
                    &format!("{place}.{name}"),
                );
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| keeps(now, then, place));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[tokio::test]
async fn every_stored_row_opens_whole_under_its_key_and_is_still_found() {
    let (rig, mut items, mut parts) = (Rig::start().await, Vec::new(), Vec::new());
    let table = &rig.storage.table;
    for row in [
        "format-1/rows.jsonl",
        "format-1/rows-with-session-notes.jsonl",
        "format-2/rows.jsonl",
        "format-2/rows-of-codes-and-baskets.jsonl",
        "format-2/rows-of-subscriptions.jsonl",
        "format-2/rows-of-mirrors.jsonl",
        "format-2/rows-of-operators.jsonl",
        "format-2/rows-compressed.jsonl",
    ]
    .into_iter()
    .flat_map(lines)
    {
        rig.dynamodb.directly("PutItem", &json!({ "TableName": "paylatch", "Item": row })).await;
        let pk = row["pk"]["S"].as_str().unwrap();
        let body = body_of(&row);
        let (kind, name) = pk.split_once('#').unwrap();
        // A part stands just before its event.
        if kind == "part" {
            parts.extend(body);
            continue;
        }
        let key = Key { kind: kind.parse().unwrap(), name: name.into() };
        let item = table.get(&key).await.unwrap().unwrap().item;
        let format = if row["doc"]["B"].is_string() { 2 } else { item.format() };
        assert_eq!((item.key(), json!(format.to_string())), (key, row["format"]["N"].clone()));
        keeps(&json!(item), &document(&row).unwrap(), pk);
        if let Some(event) = Event::within(&item) {
            assert_eq!(*event.body, [body, std::mem::take(&mut parts)].concat(), "{pk}");
        }
        if let Some(shelf) = StatusIndex::of(&item) {
            assert!(table.list(&[shelf], None, 500).await.unwrap().items.contains(&item), "{pk} is not listed");
        }
        if let Some(order_no) = row["file"]["S"].as_str().and_then(|file| file.strip_prefix("order#")) {
            let file = table.file_of(&order_no.parse().unwrap(), 500).await.unwrap();
            assert!(file.items.contains(&item), "{pk} is not in its order's file");
        }
        if let Some(task) = Task::within(&item)
            && let Some(at) = task.swept_from()
        {
            assert!(
                table.overdue(at).next_round().await.unwrap().contains(&(at, task.work.key())),
                "{pk} is not swept"
            );
        }
        items.push(item);
    }
    let transaction =
        |case: &Case| case.evidence.get("transaction").filter(|_| case.order_no.is_none()).map(str::to_owned);
    let transaction = items.iter().filter_map(Case::within).find_map(transaction).unwrap();
    assert_eq!(table.labelled(&transaction, None, 10).await.unwrap().items.len(), 1);
    for kind in Kind::VARIANTS {
        assert!(items.iter().any(|item| item.key().kind == *kind), "no sample of {kind}");
    }
    for kind in TaskKind::VARIANTS {
        assert!(items.iter().filter_map(Task::within).any(|task| task.work.kind() == *kind), "no sample of {kind}");
    }
}

#[test]
fn a_stored_announcement_is_sent_with_every_field_that_it_had() {
    let samples = [lines("format-1/webhooks.jsonl"), lines("format-2/webhooks.jsonl")].concat();
    for sample in &samples {
        let (order_no, purchase, announcement) = serde_json::from_value(sample["stored"].clone()).unwrap();
        let webhook = Webhook::for_delivery(&Delivery {
            itemized: None,
            billing: None,
            is_test: false,
            order_no,
            purchase,
            announcement,
        });
        keeps(&serde_json::from_slice(&webhook.body).unwrap(), &sample["body"], &webhook.id);
    }
    let of_subscriptions = lines("format-2/webhooks-of-subscriptions.jsonl");
    for sample in &of_subscriptions {
        let (event, purchase, group) = serde_json::from_value(sample["stored"].clone()).unwrap();
        let pay_url = |order_no: &OrderNo| Some(format!("https://pay.example.com/pay/{order_no}"));
        let webhook = Webhook::for_subscription(&SubscriptionDelivery { event, purchase, group }, &pay_url);
        keeps(&serde_json::from_slice(&webhook.body).unwrap(), &sample["body"], &webhook.id);
    }
    let samples = [samples, of_subscriptions].concat();
    for topic in Topic::VARIANTS {
        assert!(samples.iter().any(|sample| sample["body"]["event_type"] == json!(topic)), "no sample of {topic:?}");
    }
}

#[test]
fn the_config_file_and_its_pushed_secret_still_mean_the_same() {
    let (_, from_file) = Document::load(&fixture("format-1/paylatch.toml"), None).unwrap();
    let from_secret = Config::new(&Document::from_secret(&text("format-1/secret.json")).unwrap().unwrap()).unwrap();
    assert_eq!(
        from_file.products[0].prices.iter().map(|price| price.minor()).sum::<u64>(),
        1999 + 2900 + 13_900 + 19_990_000
    );
    for config in [from_file, from_secret] {
        config.check_deployable().unwrap();
        let Policy { timing, accounts, systems, has_desk, has_pager, .. } = &config.policy;
        assert_eq!((timing.order_ttl, timing.retry_base), (Duration::from_hours(3), Duration::from_millis(500)));
        assert_eq!((accounts.len(), systems.len(), has_desk, has_pager), (6, 2, &true, &true));
    }
}

#[test]
fn the_second_releases_config_file_and_its_pushed_secret_still_mean_the_same() {
    let (_, from_file) = Document::load(&fixture("format-2/paylatch.toml"), None).unwrap();
    let from_secret = Config::new(&Document::from_secret(&text("format-2/secret.json")).unwrap().unwrap()).unwrap();
    let [plan, credits] = &from_file.products[..] else { panic!("{:?}", from_file.products) };
    assert!(plan.recurrence.as_ref().is_some_and(|recurrence| recurrence.trial.is_some()));
    assert_eq!((credits.unlisted, credits.open_price[0].max.minor()), (true, 50_000));
    for config in [from_file, from_secret] {
        config.check_deployable().unwrap();
        let Policy { timing, billing, accounts, .. } = &config.policy;
        assert_eq!((timing.alert_after, billing.charges_per_second), (Duration::from_mins(15), 25));
        assert_eq!([billing.remind_before, billing.grace, billing.end_after], [5 * DAY, 2 * DAY, 10 * DAY]);
        assert_eq!(billing.retry_after, [12 * HOUR, 2 * DAY]);
        let those_that = |is: fn(&Account) -> bool| {
            accounts.iter().filter(|account| is(account)).map(|one| one.source.account.as_str()).collect::<Vec<_>>()
        };
        assert_eq!(those_that(|account| account.mirroring.is_some()), ["clink", "ios", "android"]);
        assert_eq!(those_that(|account| account.mandate_limits.is_some()), ["alipay"]);
        assert_eq!(accounts[3].pool.as_ref().unwrap().matching, Matching::Address);
    }
}

/// `scripts/upgrade-test` wrote the folder, and also follows the work that needs its channels.
#[tokio::test]
async fn the_first_releases_data_folder_opens_and_its_unsent_webhooks_go_out_under_their_ids() {
    let (folder, receiver, port) = (tempfile::tempdir().unwrap(), Receiver::start().await, steady_port());
    let contents: Value = text("format-1/data/contents.json").parse().unwrap();
    let mut database = GzDecoder::new(File::open(fixture("format-1/data/paylatch.db.gz")).unwrap());
    std::io::copy(&mut database, &mut File::create(folder.path().join("paylatch.db")).unwrap()).unwrap();
    let config = format!("[[systems]]\nname = 'shop'\nsecret = 'shop-secret'\ncallback_url = '{}/shop'", receiver.url);
    std::fs::write(folder.path().join("paylatch.toml"), config).unwrap();
    let a_minute_later = contents["killed_at"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap() + HOUR / 60;
    let flags =
        ["--config", "paylatch.toml", "--simulators", "--data-dir", ".", "--clock", &a_minute_later.to_string()];
    let _dev = Dev::start(folder.path(), port, &flags).await;

    let unsent = list(&contents["unsent_webhooks"]);
    let posts = receiver.wait("shop", unsent.len()).await;
    assert!(unsent.len() == 5 && unsent.iter().all(|id| posts.iter().any(|posted| posted.body["id"] == *id)));
    let api = Api::new(&format!("http://127.0.0.1:{port}"));
    assert_eq!(list(&contents["orders"]).len(), 19);
    for then in list(&contents["orders"]) {
        let now = api.get(&format!("/api/v2/orders/{}", then["order_no"].as_str().unwrap())).await.data();
        for field in ["status", "subject", "amount_minor", "currency", "created_at", "paid_at"] {
            assert_eq!(now[field], *then.get(field).unwrap(), "{field} of {now}");
        }
    }
}

/// Under these keywords the value must stay too, so a change of type shows.
const KEPT_VALUES: [&str; 8] =
    [" enum", " const", " type", " format", " $ref", " operationId", " parameters name", " parameters in"];

/// Where each name in an OpenAPI description stands: its routes, their methods and replies, and every field.
fn names(value: &Value, place: &str) -> Vec<String> {
    let inner: Vec<_> = match value {
        Value::Object(fields) => fields.iter().map(|(name, value)| (format!("{place} {name}"), value)).collect(),
        Value::Array(entries) => entries.iter().map(|value| (place.to_owned(), value)).collect(),
        _ if KEPT_VALUES.iter().any(|keyword| place.ends_with(keyword)) => {
            return vec![format!("{place} {value}")];
        }
        _ if place.ends_with(" description") => Vec::new(),
        _ => return vec![place.to_owned()],
    };
    inner.into_iter().flat_map(|(place, value)| names(value, &place)).collect()
}

#[tokio::test]
async fn the_api_keeps_every_route_field_and_value() {
    let now = names(&Rig::start().await.api.get("/api/v2/openapi.json").await.body, "");
    // The same schemas now have names, so the old description is given the same before they are compared.
    let mut then: Value = text("format-1/openapi.json").parse().unwrap();
    for (index, name) in ["Redirect", "Qr", "Address", "Sdk", "Empty"].into_iter().enumerate() {
        then["components"]["schemas"]["Payload"]["anyOf"][index]["title"] = format!("{name}Payload").into();
    }
    paylatch_gateway::http::generators::simplify(&mut then);
    let then = names(&then, "");
    // A request may come to require less: a retry takes a system or an account in place of its key, and a product
    // may have no fixed price. A session may be null, but only for an order with a promotion, which no earlier program can ask for.
    let loosened =
        ["RetryTask required", "PutProduct properties prices minItems", "OpenedView properties session $ref"];
    let is_loosened = |name: &str| {
        loosened.iter().any(|place| name.starts_with(&format!(" components schemas {place}")))
 // It was described as any value, and has always been an object or null.
 || name.ends_with("Event properties metadata")
    };
    let lost: Vec<_> = then.iter().filter(|name| !now.contains(name) && !is_loosened(name)).collect();
    assert!(then.len() > 500 && lost.is_empty(), "{lost:#?}");
}

#[test]
fn a_change_of_type_counts_as_a_loss() {
    let then: Value = text("format-1/openapi.json").parse().unwrap();
    for (field, changed) in
        [("amount_minor/type", json!("string")), ("currency/$ref", json!("#/components/schemas/Sku"))]
    {
        let mut now = then.clone();
        *now.pointer_mut(&format!("/components/schemas/OrderView/properties/{field}")).unwrap() = changed;
        let now = names(&now, "");
        assert_eq!(names(&then, "").iter().filter(|name| !now.contains(name)).count(), 1, "{field}");
    }
}
