//! The table's shape, how its items are stored, and how long they live.

use paylatch_domain::{
    Commit, Write,
    model::{Event, Item, Record},
};
use paylatch_store::Committed;

use crate::{rig::*, template::resources};

#[tokio::test]
async fn the_local_table_is_the_templates_without_its_safeguards() {
    let mut deployed = resources()["Table"]["Properties"].take();
    let safeguards = [
        ("PointInTimeRecoverySpecification", json!({ "PointInTimeRecoveryEnabled": true })),
        ("DeletionProtectionEnabled", json!(["IsProtected", true, false])),
        ("SSESpecification", json!({ "SSEEnabled": true })),
    ];
    for (name, setting) in safeguards {
        assert_eq!(deployed.as_object_mut().unwrap().remove(name), Some(setting));
    }
    let calls = Rig::start().await.dynamodb.take_calls();
    let sent = |operation| calls.iter().find(|call| call.operation == operation).unwrap().body.clone();
    let mut local = sent("CreateTable");
    local["TimeToLiveSpecification"] = sent("UpdateTimeToLive")["TimeToLiveSpecification"].take();
    for table in [&mut deployed, &mut local] {
        table["TableName"].take();
        table["AttributeDefinitions"].as_array_mut().unwrap().sort_by_key(Value::to_string);
    }
    assert_eq!(local, deployed);
}

#[tokio::test]
async fn only_closed_events_finished_tasks_nonces_and_keys_expire() {
    let rig = Rig::start().await;
    let order = answer(rig.api.signed(&shop(), "/api/v2/orders", order_body(json!({}))).header("idempotency-key", "k"))
        .await
        .created();
    let success = rig.success(&order);
    for fields in [json!({}), json!({ "orderId": "second" }), json!({ "merchantReferenceId": "pl_unknown" })] {
        rig.send(&altered(&success, fields)).await;
    }
    rig.run(&order.delivery()).await;

    let lifetime = |row: &Value| {
        let days = (row["ttl"]["N"].as_str()?.parse::<i64>().unwrap() - now_ms() / 1000 + 600) / 86_400;
        Some(format!("{} {days}", row["pk"]["S"].as_str()?.split(['#', ':']).next()?))
    };
    let rows = rig.rows().await;
    assert_eq!(
        rows.iter().filter_map(lifetime).collect::<Vec<_>>(),
        ["event 90", "event 90", "nonce 0", "request 1", "task 90"]
    );
}

#[tokio::test]
async fn a_row_is_compressed_only_if_that_saves_a_write_unit_and_the_table_need_not_keep_format_1() {
    let rig = Rig::start().await;
    let order = rig.paid_order().await;
    let file = rig.storage.table.file_of(&order.no.parse().unwrap(), 10).await.unwrap();
    let event = file.items.iter().find_map(Event::within).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let noise: Vec<_> = std::iter::repeat_with(|| random.u8(..)).take(3000).collect();
    let (plain, keeping) = (&rig.storage.table, &rig.storage.table.clone().keeping_format_1());
    for (name, table, body, is_compressed) in [
        ("short", plain, b"{}".to_vec(), false),
        ("long", plain, b"text ".repeat(600), true),
        ("noise", plain, noise, false),
        ("in_parts", plain, b"text ".repeat(60_000), false),
        ("kept", keeping, b"text ".repeat(600), false),
    ] {
        let item = Item::from(Event { id: name.parse().unwrap(), body: body.into(), ..event.clone() });
        let writes = vec![Write { key: item.key(), expected: None, item: Some(item.clone()) }];
        assert_eq!(table.commit(&Commit { writes }).await.unwrap(), Committed::Yes);
        let row = rig.rows().await.into_iter().find(|row| row["pk"]["S"] == item.key().to_string()).unwrap();
        let format = if is_compressed { "2" } else { "1" };
        assert_eq!((row.get("zlib_body").is_some(), &row["format"]["N"]), (is_compressed, &json!(format)), "{name}");
        assert_eq!(keeping.get(&item.key()).await.unwrap().unwrap().item, item, "{name}");
    }
}

#[tokio::test]
async fn a_list_or_an_export_that_meets_an_item_of_a_later_release_fails_and_an_orders_file_says_that_it_is_short() {
    for (prefix, paths) in [
        ("order#", &["orders", "orders?status=paid"][..]),
        ("entry#", &["ledger", "ledger?format=csv"]),
        ("event#", &["events"]),
        ("product#", &["products"]),
    ] {
        let rig = Rig::start().await;
        let orders = [rig.paid_order().await, rig.paid_order().await];
        let is_of_kind = |row: &Value| row["pk"]["S"].as_str().unwrap().starts_with(prefix);
        let mut row = rig.rows().await.into_iter().find(is_of_kind).unwrap();
        row["format"]["N"] = json!("99");
        rig.dynamodb.directly("PutItem", &json!({ "TableName": "paylatch", "Item": row })).await;
        for path in paths {
            let answer = answer(rig.api.as_operator(reqwest::Method::GET, path)).await;
            assert_eq!(answer.error(), (503, "unavailable"), "{path}");
            let message = answer.body["error"]["message"].as_str().unwrap();
            assert!(message.contains("deploy the later release") && !message.contains(prefix), "{message}");
        }
        if prefix == "event#" {
            let files = join_all(orders.iter().map(|order| rig.api.file(order))).await;
            assert_eq!(files.iter().filter(|file| file["truncated"] == true).count(), 1);
        }
    }
}

#[tokio::test]
async fn a_list_that_meets_a_kind_of_item_that_it_does_not_know_fails() {
    let rig = Rig::start().await;
    rig.paid_order().await;
    let mut row =
        rig.rows().await.into_iter().find(|row| row["pk"]["S"].as_str().unwrap().starts_with("entry#")).unwrap();
    row["pk"]["S"] = json!("reversal#1");
    rig.dynamodb.directly("PutItem", &json!({ "TableName": "paylatch", "Item": row })).await;
    assert_eq!(answer(rig.api.as_operator(reqwest::Method::GET, "ledger")).await.error(), (503, "unavailable"));
}

#[tokio::test]
async fn an_orders_file_leaves_out_a_kind_of_item_that_it_does_not_know_and_says_so() {
    let rig = Rig::start().await;
    let order = rig.paid_order().await;
    let mut row =
        rig.rows().await.into_iter().find(|row| row["pk"]["S"].as_str().unwrap().starts_with("event#")).unwrap();
    row["pk"]["S"] = json!("reversal#1");
    rig.dynamodb.directly("PutItem", &json!({ "TableName": "paylatch", "Item": row })).await;
    let file = rig.api.file(&order).await;
    assert_eq!((&file["truncated"], list(&file["events"]).len()), (&json!(true), 1));
}

#[tokio::test]
async fn a_batch_of_reads_is_throttled_only_if_its_last_try_leaves_keys_over() {
    let rig = Rig::start().await;
    let key = paylatch_domain::model::Key { kind: "product".parse().unwrap(), name: "pro_year".into() };
    for (left_over, found) in [(4, Some(1)), (5, None)] {
        rig.dynamodb.inject_when(left_over, |call| call.operation == "BatchGetItem", Fault::Unprocessed);
        let items = rig.storage.table.get_many(std::slice::from_ref(&key)).await;
        assert_eq!(items.ok().map(|items| items.len()), found);
    }
}

#[tokio::test]
async fn callers_at_the_same_moment_get_different_turns_up_to_the_latest_and_an_idle_lane_saves_none_up() {
    use paylatch_domain::model::{Lane, Timestamp};

    let rig = Rig::start().await;
    let (lane, gap) = (Lane::Prepare.at(&"main".parse().unwrap()), Duration::from_millis(100));
    for now in [1_000_000, 2_000_000] {
        let take = |_| rig.storage.table.take_turn(&lane, Timestamp(now), gap, Timestamp(now + 950));
        let mut turns: Vec<_> = join_all((0..25).map(take)).await.into_iter().filter_map(Result::unwrap).collect();
        turns.sort();
        assert_eq!(turns, (0..10).map(|place| Timestamp(now + 100 * place)).collect::<Vec<_>>());
    }
}
