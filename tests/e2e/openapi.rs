//! The OpenAPI description is the one that the handlers give. `scripts/fuzz-api` holds the replies to it.

use paylatch_domain::model::Topic;
use paylatch_gateway::http::openapi;
use reqwest::Method;
use strum::VariantArray;

use crate::rig::*;

const KEPT: &str = "shared/gateway/src/http/openapi.json";

#[test]
fn the_kept_description_is_the_one_that_the_handlers_give() {
    let derived = openapi::describe(|routes| paylatch_admin::api(paylatch_intake::api(paylatch_orders::api(routes))));
    let kept: Value = std::fs::read_to_string(KEPT).unwrap().parse().unwrap();
    if kept != derived && std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(KEPT, format!("{derived:#}\n")).unwrap();
    }
    assert!(kept == derived, "{KEPT} was out of date. With UPDATE_OPENAPI=1 this test rewrites it");
}

#[tokio::test]
async fn every_event_type_is_described_and_every_reference_leads_somewhere() {
    let document = Rig::start().await.api.get("/api/v2/openapi.json").await.body;
    for topic in Topic::VARIANTS.iter().map(<&str>::from) {
        let body = &document["webhooks"][topic]["post"]["requestBody"]["content"]["application/json"]["schema"]["$ref"];
        assert!(
            document.pointer(&body.as_str().unwrap()[1..]).unwrap()["properties"]["sequence"].is_object(),
            "{topic}"
        );
    }
    for reference in document.to_string().split("\"$ref\":\"#").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(document.pointer(reference).is_some(), "{reference}");
    }
}

#[tokio::test]
async fn each_path_takes_just_its_described_methods_real_ids_fit_its_patterns_and_its_statuses_are_listed() {
    let rig = Rig::start().await;
    let order = rig.paid_order().await;
    let refund = rig.api.refund(&order, "r1", 500).await.data();
    let short = rig.api.order(json!({ "method": "fake" })).await;
    rig.api.fake_callback(&short.session, "succeeded", 1, "USDT").await;
    let ids = json!({
        "order_no": order.no,
        "refund_no": refund["refund_no"],
        "key": rig.api.all("cases").await[0]["key"],
        "batch_no": paylatch_domain::model::BatchNo::random(7),
        "subscription_no": paylatch_domain::model::SubscriptionNo::random(7),
        "method": "clink",
        "account": "main",
        "date": "2026-01-31",
    });
    let document = rig.api.get("/api/v2/openapi.json").await.body;
    let paths = document["paths"].as_object().unwrap();
    assert!(paths.len() > 30);
    for (template, operations) in paths {
        let fill =
            |path: String, (name, id): (&String, &Value)| path.replace(&format!("{{{name}}}"), id.as_str().unwrap());
        let url = ids.as_object().unwrap().iter().fold(format!("{}{template}", rig.api.url), fill);
        for method in [Method::GET, Method::POST, Method::PUT, Method::DELETE] {
            let operation = &operations[method.as_str().to_lowercase()];
            let request = rig.api.http.request(method.clone(), &url).bearer_auth("admin-token");
            let status = answer(request.body("{}")).await.status;
            assert_eq!(status == 405, operation.is_null(), "{method} {template}");
            assert!(
                status == 405 || operation["responses"][status.to_string()].is_object(),
                "{method} {template} {status}"
            );

            let parameters = operation["parameters"].as_array().into_iter().flatten();
            let in_path: Vec<_> = parameters.filter(|parameter| parameter["in"] == "path").collect();
            assert!(operation.is_null() || in_path.len() == template.matches('{').count(), "{method} {template}");
            for parameter in in_path {
                let id = ids[parameter["name"].as_str().unwrap()].as_str().unwrap();
                let pattern = parameter["schema"]["pattern"].as_str().unwrap_or_default();
                assert!(regex_lite::Regex::new(pattern).unwrap().is_match(id), "{template}: {id} is not {pattern}");
            }
        }
    }
}
