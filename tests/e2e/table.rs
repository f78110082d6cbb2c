//! The table's shape, and how long its items live.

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
    assert!(rows.iter().all(|row| row["format"]["N"] == "1"));
}
