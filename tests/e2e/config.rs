//! Checking and pushing a config, and reading it once deployed.

use std::sync::{Arc, Mutex};

use axum::{Router, body::Bytes};
use paylatch::dev::local::{self, Port};
use paylatch_gateway::Deployment;

use crate::rig::*;

const FAKE_ACCOUNT: (&str, &str) = ("[[accounts]]\nid = \"fake\"\nchannel = \"fake\"\ncurrencies = [\"USDT\"]\n", "");

fn sample() -> String {
    include_str!("rig/paylatch.toml").replace("http://", "https://")
}

async fn check(bytes: impl AsRef<[u8]>) -> (bool, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("etc")).unwrap();
    std::fs::write(folder.path().join("etc/my.toml"), bytes).unwrap();
    std::fs::write(folder.path().join("etc/key.txt"), "\u{feff}from-a-file\r\n").unwrap();
    let mut command = paylatch(folder.path(), &["config", "check", "--config", "etc/my.toml"]);
    command.env("SHOP_SECRET", "from-the-environment");
    outcome(command).await
}

#[tokio::test]
async fn a_bad_config_names_the_file_the_key_and_the_mend_and_never_a_secret() {
    let table = [
        ("allow_unsigned_orders", "allow_unsinged_orders", "allow_unsinged_orders: unknown field"),
        ("= false", "= \"hunter2\"", "allow_unsigned_orders: must be a boolean"),
        ("https://gateway", "http://pay.example.com", "public_url: must start with https://"),
        ("public_url", "order_prefix = \"far-too-long\"\npublic_url", "order_prefix: must be 1 to 8"),
        ("myapp://paid", "https://x.example/path", "allowed_origins[1]: must be an origin"),
        ("\"2h\"", "\"2 months\"", "timing.order_ttl: must be a whole number and ms, s, m, h or d"),
        ("[timing]", "[billing]\nretry_after = [\"3d\", \"1d\"]\n[timing]", "billing.retry_after: must be"),
        ("[timing]", "time_zone = \"China\"\n[timing]", "time_zone: must be like UTC"),
        (
            "[timing]",
            "operators = [{ name = \"a\", role = \"viewer\", token = \"hunter2\" }]\n[timing]",
            "operators[0].token: must be at least 24",
        ),
        (
            "[timing]",
            "operators = [{ name = \"a\", role = \"boss\", token = \"hunter2\" }]\n[timing]",
            "operators[0].role",
        ),
        (
            "[timing]",
            "operators = [{ name = \"admin\", role = \"admin\", token = \"hunter2\" }]\n[timing]",
            "operators[0].name: `admin` is",
        ),
        (
            "[timing]",
            "operators = [{ name = \"a\", role = \"finance\", token = \"hunter2\", max_refund = {} }]\n[timing]",
            "operators[0].max_refund: the role finance",
        ),
        (
            "[timing]",
            "operators = [{ name = \"a\", role = \"viewer\", token = [\"hunter2-hunter2-hunter2-x\", \"hunter2-hunter2-hunter2-x\"] }]\n[timing]",
            "operators[0].token: is also another",
        ),
        ("[timing]", "[billing]\ngrace = \"15d\"\n[timing]", "billing.end_after: must be"),
        ("\"retired\"", "\"retired\"\nevery = \"monthly\"", "products[1].every: must be a count"),
        ("\"retired\"", "\"retired\"\ntrial = \"7 days\"", "products[1]: trial and group are for a plan"),
        ("\"60s\"", "\"0s\"", "timing.lease: must be"),
        ("[\"clink\"]", "[\"paypal\"]", "methods.card: there is no channel `paypal`: use one of clink"),
        ("card =", "fake =", "methods.fake: this name is taken"),
        ("\"19.99\"", "\"19.999\"", "products[0].prices.USD: \"19.999\" is finer than USD allows"),
        ("\"19.99\"", "19.99", "products[0].prices.USD: put the amount in quotes"),
        ("\"19.99\"", "\"19,99\"", "products[0].prices.USD: \"19,99\" is not a plain decimal"),
        ("\"2900\"", "\"0\"", "products[0]: the price in JPY must be above zero"),
        ("JPY =", "YEN =", "products[0].prices.YEN: `YEN` is not an ISO 4217"),
        ("\"retired\"", "\"pro_year\"", "products[1].sku: `pro_year` is already used by products[0]"),
        ("\"spare\"", "\"main\"", "accounts[1].id: `main` is already used"),
        ("channel = \"clink\"", "channel = \"clunk\"", "accounts[0].channel: there is no channel"),
        ("[\"USD\", \"JPY\"]", "[]", "accounts[0].currencies: must name at least one"),
        ("base_url", "# base_url", "accounts[0]: missing field `base_url`"),
        ("shared = false", "sharde = \"hunter2\"", "accounts[0].sharde: unknown field"),
        ("\"sk_test_key\"", "[\"hunter2\"]", "accounts[0].secret_key: must be a string"),
        ("\"sk_test_key\"", "\"env:NOT_SET\"", "accounts[0].secret_key: the environment variable NOT_SET is not set"),
        ("\"sk_test_key\"", "\"file:none.txt\"", "accounts[0].secret_key: etc/none.txt cannot be read"),
        ("\"sk_test_key\"", "hunter2", "line 36: is not valid TOML"),
        ("\"whsec_old\"", "\"\"", "accounts[0].webhook_secrets: must not be empty"),
        ("\"other-secret\"", "\"whsec_hunter2!\"", "systems[1].secret: what follows whsec_ must be base64"),
        ("max_tries = 84", "max_tries = 0", "systems[0].max_tries: must be"),
        ("max_tries = 84", "events = [\"payment.paid\"]", "systems[0].events[0]: unknown variant"),
    ];
    for (old, new, expected) in table {
        let (passed, printed) = check(edited(&sample(), &[(old, new)])).await;
        assert!(
            !passed && printed.contains(&format!("etc/my.toml: {expected}")) && !printed.contains("hunter2"),
            "{printed}"
        );
    }
}

#[tokio::test]
async fn a_config_reads_the_same_however_it_was_saved() {
    let text = edited(&sample(), &[FAKE_ACCOUNT, ("sk_test_key", "file:key.txt"), ("shop-secret", "env:SHOP_SECRET")]);
    let utf16: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.clone().into_bytes(), format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(), utf16] {
        let (passed, printed) = check(bytes).await;
        assert!(
            passed && printed.starts_with("etc/my.toml is valid. Accounts: 2. Systems: 2. Products: 2.\n"),
            "{printed}"
        );
    }
    assert!(matches!(check("").await, (false, printed) if printed.contains("accounts: there is none")));
    assert!(check(b"region = \"\xc4\xea\"").await.1.contains("save it as UTF-8"));
}

#[tokio::test]
async fn init_writes_fresh_secrets_once_and_every_commented_setting_is_valid() {
    let folder = tempfile::tempdir().unwrap();
    let run = async |arguments: &[&str]| outcome(paylatch(folder.path(), arguments)).await;
    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    assert!(run(&["init"]).await.0 && run(&["init", "other.toml"]).await.0 && run(&["config", "check"]).await.0);
    let first = read("paylatch.toml");
    assert_eq!(first.lines().zip(read("other.toml").lines()).filter(|(one, other)| one != other).count(), 5);
    assert!(
        matches!(run(&["init"]).await, (false, printed) if printed.contains("exists"))
            && read("paylatch.toml") == first
    );

    let is_setting =
        |line: &&str| line.starts_with("[[") || line.split_once(" = ").is_some_and(|(key, _)| !key.contains(' '));
    let lines = first.lines().map(|line| line.strip_prefix("# ").filter(is_setting).unwrap_or(line));
    let whole = edited(
        &lines.collect::<Vec<_>>().join("\n"),
        &[("[[accounts]]\nid = \"fake\"\nchannel = \"fake\"\ncurrencies = [\"USD\"]", "")],
    );
    std::fs::write(folder.path().join("paylatch.toml"), &whole).unwrap();
    let mut command = paylatch(folder.path(), &["config", "check"]);
    for name in whole.split("\"env:").skip(2).map(|rest| rest.split('"').next().unwrap()) {
        command.env(
            name,
            match name.split_once('_').unwrap().1 {
                "PRIVATE_KEY" => key_file("merchant.pem"),
                "PUBLIC_KEY" => key_file("channel.pub.pem"),
                "MERCHANT_CERT" => key_file("merchant.crt"),
                "ADDRESS" => paylatch_sandbox::tron::address(1),
                "WEBHOOK_URL" => "https://hooks.example".to_owned(),
                _ => "x".repeat(32),
            },
        );
    }
    assert_eq!(
        outcome(command).await,
        (true, "paylatch.toml is valid. Accounts: 5. Systems: 1. Products: 3.\n".into())
    );
}

/// Secrets Manager, holding one secret.
pub async fn secrets_manager(secret: Arc<Mutex<String>>) -> String {
    let answer = async move |body: Bytes| {
        let request: Value = serde_json::from_slice(&body).unwrap();
        assert_eq!(request["SecretId"], "paylatch/config");
        let mut secret = secret.lock().unwrap();
        *secret = request["SecretString"].as_str().unwrap_or(&secret).to_owned();
        aws_reply(200, json!({ "SecretString": *secret }).to_string())
    };
    Port::bind(0).await.unwrap().serve(Router::new().fallback(answer))
}

#[tokio::test]
async fn a_deployed_gateway_waits_for_a_push_and_then_keeps_its_last_good_config() {
    let (rig, folder, secret) =
        (Rig::start().await, tempfile::tempdir().unwrap(), Arc::new(Mutex::new("{}".to_owned())));
    let secrets_url = secrets_manager(secret.clone()).await;
    let client = aws_sdk_secretsmanager::Client::new(&paylatch_store::loopback(&secrets_url));
    let deployment =
        Deployment::with_secret(client, "paylatch/config".into(), rig.storage.table.clone(), rig.storage.queue.clone());
    let api = Api::new(&Port::bind(0).await.unwrap().serve(local::api(deployment.clone())));
    let unconfigured = api.get("/healthz").await;
    assert!(
        unconfigured.error() == (503, "unavailable") && unconfigured.body.to_string().contains("paylatch config push")
    );

    let push = async |edits: &[(&str, &str)]| {
        std::fs::write(folder.path().join("paylatch.toml"), edited(&rig.config, edits)).unwrap();
        let mut command = paylatch(folder.path(), &["config", "push"]);
        command.envs([("AWS_REGION", "us-east-1"), ("AWS_ACCESS_KEY_ID", "local"), ("AWS_SECRET_ACCESS_KEY", "local")]);
        command.envs([("AWS_ENDPOINT_URL", &secrets_url), ("AWS_ENDPOINT_URL_DYNAMODB", &rig.dynamodb.url)]);
        command.env("AWS_EC2_METADATA_DISABLED", "true").env("TOKEN", "resolved-token");
        outcome(command).await
    };
    let huge = format!("\"{}\"", "x".repeat(66_000));
    let refused = [
        (&[][..], "for local runs only"),
        (&[FAKE_ACCOUNT, ("public_url", "#")], "public_url"),
        (&[FAKE_ACCOUNT, ("\"alert-secret\"", &huge)], "64 KB"),
    ];
    for (edits, cause) in refused {
        let (passed, printed) = push(edits).await;
        assert!(!passed && printed.contains(cause) && *secret.lock().unwrap() == "{}", "{printed}");
    }
    let (passed, shown) = push(&[FAKE_ACCOUNT]).await;
    let secrets = ["admin-token", "shop-secret", "alert-secret", "sk_test", "whsec_", &rig.receiver.url];
    assert!(
        passed && shown.contains("+ accounts[main].secret_key") && !secrets.iter().any(|secret| shown.contains(secret)),
        "{shown}"
    );
    let (passed, shown) =
        push(&[FAKE_ACCOUNT, ("old-admin-token", "env:TOKEN"), ("\"19.99\"", "\"25\""), ("\"2h\"", "\"3h\"")]).await;
    let changes: Vec<_> = shown.lines().filter(|line| line.starts_with(['+', '-', '~'])).collect();
    assert_eq!(
        changes[..2],
        ["~ admin_token: (hidden) -> (hidden)", "~ timing.order_ttl: \"2h\" -> \"3h\""],
        "{shown}"
    );
    assert!(
        passed
            && changes.len() == 3
            && changes[2]
                .split_once(" -> ")
                .is_some_and(|(old, new)| old.contains("19.99 USD") && new.contains("25.00 USD"))
            && shown.contains("Warning: admin_token is short"),
        "{shown}"
    );
    assert!(secret.lock().unwrap().contains("resolved-token") && !secret.lock().unwrap().contains("pro_year"));
    assert_eq!(api.view(&api.order(json!({})).await).await["amount_minor"], 2500);

    let a_minute_passes = async || {
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(61)).await;
        tokio::time::resume();
    };
    let config = async || deployment.gateway().await.unwrap().config;
    let first = config().await;
    a_minute_passes().await;
    assert!(Arc::ptr_eq(&first, &config().await), "an unchanged secret was parsed again");
    let good = std::mem::replace(&mut *secret.lock().unwrap(), "damaged".into());
    a_minute_passes().await;
    assert_eq!(api.admin("orders").await.status, 200);
    *secret.lock().unwrap() = good.replace("\"admin-token\"", "\"rotated\"");
    assert_eq!(api.admin("orders").await.status, 200);
    a_minute_passes().await;
    assert_eq!(api.admin("orders").await.status, 401);
}
