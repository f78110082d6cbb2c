//! Money, ids, times and products.

use proptest::{prelude::*, test_runner::RngSeed};

use crate::prelude::*;

fn minor(text: &str, currency: &str) -> Result<u64, MoneyError> {
    Money::from_major(text, id(currency)).map(Money::minor)
}

#[test]
fn amounts_are_read_exactly_in_each_currencys_own_units() {
    let table = [
        ("19.99", "USD", 1999),
        ("5.0", "usd", 500),
        ("5.000000", "USD", 500),
        ("0", "USD", 0),
        ("2900", "JPY", 2900),
        ("2900.00", "JPY", 2900),
        ("1.234", "KWD", 1234),
        ("19.99", "usdt", 19_990_000),
        ("1.999e1", "USD", 1999),
        ("1E+2", "JPY", 100),
        ("90071992547409.91", "USD", 9_007_199_254_740_991),
        ("000000000000000000000000000000000001.500", "USD", 150),
    ];
    for (text, currency, expected) in table {
        assert_eq!(minor(text, currency), Ok(expected), "{text} {currency}");
    }
}

#[test]
fn an_amount_is_refused_and_never_rounded() {
    assert_eq!(minor("19.999", "USD"), Err(MoneyError::TooFine(id("USD"))));
    assert_eq!(minor("0.5", "JPY"), Err(MoneyError::TooFine(id("JPY"))));
    assert_eq!(minor("-1", "USD"), Err(MoneyError::Negative));
    assert_eq!(minor("90071992547409.92", "USD"), Err(MoneyError::TooLarge));
    assert_eq!(minor("1e27", "USDT"), Err(MoneyError::TooLarge));
    let long = ["0000000000000000000000000000000000001.500", "1.00000000000000000000000000000001e0"];
    for text in ["", "1_0", "+5", ".5", "5.", "1.2.3", "1,5", " 5", "NaN", "1e", "1e99", "１"].iter().chain(&long) {
        assert_eq!(minor(text, "USD"), Err(MoneyError::NotANumber), "{text:?}");
    }
}

#[test]
fn only_money_has_a_currency() {
    for code in ["", "US", "DOLLAR", "XAU", "XXX"] {
        assert_eq!(code.parse::<Currency>(), Err(MoneyError::UnknownCurrency));
    }
    assert_eq!(money("19.9 usd").to_string(), "19.90 USD");
    assert_eq!(serde_json::to_string(&money("1 USDT")).unwrap(), r#"[1000000,"USDT"]"#);
    assert_eq!(serde_json::from_str::<Money>(r#"[5,"jpy"]"#).unwrap(), money("5 JPY"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_amount_survives_being_written_and_read(minor in 0..=MAX_MINOR, code in "USD|JPY|KWD|USDT") {
        let amount = Money::new(minor, id(&code)).unwrap();
        prop_assert_eq!(Money::from_major(&amount.major().to_string(), amount.currency()), Ok(amount));
    }

    #[test]
    fn no_text_makes_the_amount_reader_panic(text in "[-+0-9.eE_]{0,44}|[0-9]{1,29}[eE]-?[0-9]{1,11}|\\PC{0,8}") {
        if let Ok(amount) = Money::from_major(&text, Currency::Usdt) {
            prop_assert!(amount.minor() <= MAX_MINOR && text.is_ascii() && !text.contains('_'));
        }
    }
}

#[test]
fn ids_are_bounded_and_plain() {
    assert!("a".repeat(32).parse::<OrderNo>().is_ok() && "a-b.c_1".parse::<AccountId>().is_ok());
    for text in ["", "a-b", "a b", "é", &"a".repeat(33)] {
        assert_eq!(text.parse::<OrderNo>().unwrap_err().to_string(), "must be 1 to 32 letters, digits or `_`");
    }
    assert!("a:b".parse::<AccountId>().is_err() && "a\nb".parse::<AttemptRef>().is_err());
    assert_ne!(Digest::of(["ab", "c"]), Digest::of(["a", "bc"]));
    assert_eq!(Label::digest(" Ann@Example.com "), Label::digest("ann@example.com"));
    assert_eq!(ClaimKey::candidates(&id("clink"), "x").count(), 5);
    assert_eq!(Order::key_of(&id("pl_1")).to_string(), "order#pl_1");
}

#[test]
fn an_order_number_holds_a_hundred_random_bits() {
    let prefix: OrderPrefix = id("longest1");
    let numbers: std::collections::BTreeSet<_> =
        (0..100).map(|bit| prefix.order_no(1 << bit)).chain([prefix.order_no(0)]).collect();
    assert_eq!(numbers.len(), 101);
    assert!(numbers.iter().all(|no| no.as_str().parse::<OrderNo>().is_ok() && prefix.issued(no)));
    assert!(
        !prefix.issued(&id("longest12_a")) && !prefix.issued(&id("longest1_x_a")) && !prefix.issued(&id("longest1"))
    );
}

#[test]
fn a_product_needs_a_name_and_one_price_above_zero_for_each_currency() {
    let product = |name: &str, prices: &[&str]| {
        Product::new(id("sku"), name.into(), prices.iter().map(|price| money(price)).collect(), true).map(drop)
    };
    assert_eq!(product(&"年".repeat(127), &["1 USD", "1 JPY"]), Ok(()));
    for name in [" ", "two\nlines", &"年".repeat(128)] {
        assert_eq!(product(name, &["1 USD"]), Err(InvalidProduct::Name));
    }
    assert_eq!(product("Pro", &[]), Err(InvalidProduct::PriceCount));
    assert_eq!(product("Pro", &["0 USD"]), Err(InvalidProduct::Free(id("USD"))));
    assert_eq!(product("Pro", &["1 USD", "2 usd"]), Err(InvalidProduct::Repeated(id("USD"))));
}

#[test]
fn a_schema_keeps_the_name_that_generated_clients_know() {
    use schemars::JsonSchema;
    assert_eq!([ErrorCode::schema_name(), OrderNo::schema_name()], ["Code", "OrderNo"]);
}

#[test]
fn a_typed_promotion_code_may_have_spaces_around_it_and_full_width_characters() {
    for typed in ["Sale-25", " Sale-25\n", "Ｓａｌｅ－２５", "\u{3000}Ｓale-25"] {
        assert_eq!(PromotionCode::typed(typed), Some(id("Sale-25")), "{typed:?}");
    }
    for typed in ["", "Sale 25", "优惠"] {
        assert_eq!(PromotionCode::typed(typed), None, "{typed:?}");
    }
}

#[test]
fn an_interval_is_written_in_plain_english_and_stored_as_it_is_written() {
    let table = [("1 Months", "1 month", "every month"), (" 3 week ", "3 weeks", "every 3 weeks")];
    for (text, written, every) in table {
        let interval: Interval = id(text);
        assert_eq!([interval.to_string(), interval.every()], [written, every]);
        assert_eq!(serde_json::to_value(interval).unwrap(), written);
    }
}

#[test]
fn a_total_is_exact_and_keeps_the_decimal_places_of_its_finest_part() {
    let mut total = Major::zero(id("USD"));
    let steps =
        [("20", "20.00", false), ("-0.585", "19.415", false), ("-20", "-0.585", false), ("0.585", "0.000", true)];
    for (part, sum, is_zero) in steps {
        total += id::<Major>(part);
        assert_eq!((total.to_string().as_str(), total.is_zero()), (sum, is_zero));
        assert_eq!(serde_json::to_value(total).unwrap(), sum);
    }
}

#[test]
fn a_negated_total_is_never_minus_zero() {
    assert_eq!(["19.99", "-0.30", "0.00"].map(|text| (-id::<Major>(text)).to_string()), ["-19.99", "0.30", "0.00"]);
}
