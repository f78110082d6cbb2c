//! Keeping the catalogue in the console, by import, and from the config file.

use super::*;

async fn product(api: &Api, sku: &str) -> Value {
    list(&api.all("products").await).iter().find(|product| product["sku"] == sku).cloned().unwrap_or_default()
}

async fn import(api: &Api, csv: impl AsRef<[u8]>) -> (String, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("p.csv"), csv).unwrap();
    let (passed, output, errors) = api.command(folder.path(), &["products", "import", "p.csv"]).await;
    assert!(passed, "{errors}");
    (output, errors)
}

#[tokio::test]
async fn a_product_is_added_edited_withdrawn_found_and_exported_in_the_console() {
    let market = Market::idle(&[]).await;
    let (api, desk) = (&market.api, Desk::sign_in(&market.api).await);
    let form = desk.page("/admin/product").await;
    let add = async |form: &str, sku, prices| {
        desk.submit("/admin/product", form, &[("sku", sku), ("name", "=Cap"), ("prices", prices)]).await
    };
    for (sku, prices, status, problem) in [
        ("cap", "5,00 USD", 400, "not a plain decimal"),
        ("cap", "5 USD 35 CNY", 400, "its own line"),
        ("cap", "", 400, "prices must hold"),
        ("mug", "5 USD", 409, "A product has this sku"),
    ] {
        let (got, page) = add(&form, sku, prices).await;
        assert!(got == status && page.contains(problem) && page.contains("=Cap"), "{page}");
    }
    let (_, warned) = add(&form, "Mug", "5 USD\r\nCHF 5").await;
    says(&warned, &["only in letter case from mug", "No enabled account takes CHF"]);
    assert_eq!(product(api, "Mug").await, Value::Null);
    assert_eq!([add(&warned, "Mug", "5 USD\r\nCHF 5").await.0, add(&form, "007", "5 USD").await.0], [303, 303]);

    let stale = desk.page("/admin/product?sku=pro_month").await;
    says(&stale, &["9.99 USD", "1 month", "专业版"]);
    let edit =
        |price| [("name", "Pro"), ("name_zh", "专业"), ("prices", price), ("every", "1 month"), ("group", "pro")];
    assert_eq!(desk.submit("/admin/product", &stale, &edit("12 USD")).await.0, 303);
    says(&desk.submit("/admin/product", &stale, &edit("13 USD")).await.1, &["changed this product meanwhile"]);
    has(
        &product(api, "pro_month").await,
        json!({ "prices": [{ "currency": "USD", "amount_minor": 1200 }], "every": "1 month", "names": { "zh": "专业" } }),
    );

    assert_eq!(desk.confirm("/admin/products?q=YEAR", "product-withdraw", &[], 1).await.0, 303);
    assert_eq!(api.create(json!({})).await.error(), (404, "product_not_found"));
    let page = desk.page("/admin/products").await;
    assert!(
        [">007<", ">credits<", ">Mug<", ">mug<", ">pro_month<", ">pro_year<"]
            .map(|sku| page.find(sku).unwrap())
            .is_sorted()
    );
    assert!(!desk.page("/admin/products?status=active").await.contains(">pro_year<"));

    let (before, trail) = (api.all("products").await, api.all("audit").await);
    let csv = desk.get("/admin/products.csv").await.text().await.unwrap();
    says(&csv, &["'007,'=Cap,USD,5.00,true", "pro_year,\"Pro, one year\",USD,19.99,false"]);
    // An import refuses two skus that differ only in case.
    let rows: Vec<_> = csv.lines().filter(|row| !row.starts_with("Mug,")).collect();
    let (shown, _) = import(api, rows.join("\n")).await;
    assert_eq!(
        (shown.matches(" same ").count(), api.all("products").await, api.all("audit").await),
        (4, before, trail),
        "{shown}"
    );
}

#[tokio::test]
async fn an_import_shows_before_and_after_leaves_active_alone_and_warns() {
    let market = Market::idle(&[]).await;
    import(&market.api, "sku,name,currency,price,active\nmug,Mug,USD,8.50,no\n").await;
    let (shown, warnings) =
        import(&market.api, "sku,name,currency,price,Colour\nmug,Mug,USD,9,red\nPRO_YEAR,Pro,CHF,1,\n").await;
    says(&shown, &["changed", "8.50 USD, inactive", "9.00 USD, inactive", "new"]);
    says(
        &warnings,
        &["column \"colour\" is ignored", "only in letter case from pro_year", "no enabled account takes CHF"],
    );
    assert_eq!(
        [&product(&market.api, "mug").await["active"], &product(&market.api, "PRO_YEAR").await["active"]],
        [false, true]
    );
}

#[tokio::test]
async fn a_restart_writes_a_product_only_when_its_entry_in_the_file_has_changed() {
    let (folder, port) = (tempfile::tempdir().unwrap(), steady_port());
    let api = Api::new(&format!("http://127.0.0.1:{port}"));
    let start = async |price: &str| {
        let config = format!(
            "admin_token = 'admin-token'\n[[products]]\nsku = 'mug'\nname = 'Mug'\nprices = {{ USD = '{price}' }}\n"
        );
        std::fs::write(folder.path().join("p.toml"), config).unwrap();
        let dev = Dev::start(folder.path(), port, &["--config", "p.toml", "--simulators", "--data-dir", "data"]).await;
        (product(&api, "mug").await["prices"][0]["amount_minor"].clone(), dev)
    };
    let (_, dev) = start("8").await;
    import(&api, "sku,name,currency,price\nmug,Mug,USD,9\n").await;
    drop(dev);
    let (price, dev) = start("8").await;
    assert_eq!(price, 900);
    says(&dev.log(), &["stays \"Mug\", 9.00 USD"]);
    drop(dev);
    let (price, dev) = start("10").await;
    assert_eq!(price, 1000);
    says(&dev.log(), &["9.00 USD -> \"Mug\", 10.00 USD"]);
}
