//! Everything that the pay page says.

mod chinese;
mod english;
mod plans;

pub use chinese::CHINESE;
pub use english::ENGLISH;
use paylatch_domain::model::{Method, Money};
use paylatch_gateway::config::Config;
pub use plans::PlanWords;

pub struct Words {
    pub code: &'static str,
    pub other_code: &'static str,
    pub other_language: &'static str,
    pub plans: PlanWords,

    // Headlines.
    pub choose: &'static str,
    pub pay_with: &'static str,
    pub unfinished: &'static str,
    pub failed: &'static str,
    pub confirming: &'static str,
    pub not_received: &'static str,
    pub unconfirmed: &'static str,
    pub processing: &'static str,
    pub in_review: &'static str,
    pub closing: &'static str,
    pub expired: &'static str,
    pub canceled: &'static str,
    pub paid: &'static str,
    pub part_paid: &'static str,
    pub free: &'static str,
    pub partly_refunded: &'static str,
    pub refunded: &'static str,
    pub disputed: &'static str,
    pub charged_back: &'static str,
    pub open_in_browser: &'static str,
    pub cannot_pay: &'static str,
    pub not_found: &'static str,
    pub unavailable: &'static str,

    // Explanations and advice. `{}` stands for an amount.
    pub unfinished_more: &'static str,
    pub failed_more: &'static str,
    pub confirming_more: &'static str,
    pub not_received_more: &'static str,
    pub unconfirmed_more: &'static str,
    pub processing_more: &'static str,
    pub closed_more: &'static str,
    pub also_processing: &'static str,
    pub processing_after_cancel: &'static str,
    pub earlier_unconfirmed: &'static str,
    pub wrong_amount: &'static str,
    pub late_transfer: &'static str,
    pub used_up: &'static str,
    pub amount_received: &'static str,
    pub amount_owed: &'static str,
    pub send_the_rest: &'static str,
    pub ask_about_the_rest: &'static str,
    pub back_to_the_address: &'static str,
    pub others_charge_all: &'static str,
    pub amount_refunded: &'static str,
    pub amount_refunding: &'static str,
    pub amount_disputed: &'static str,
    pub amount_charged_back: &'static str,
    pub surplus_in_review: &'static str,
    pub surplus_kept: &'static str,
    pub surplus_refunding: &'static str,
    pub surplus_refunded: &'static str,
    pub surplus_disputed: &'static str,

    // Whom to ask. `{}` stands for the merchant.
    pub contact: &'static str,
    pub the_shop: &'static str,

    // Choosing. `{}` stands for a method.
    pub card: &'static str,
    pub option: &'static str,
    pub choose_another: &'static str,
    pub no_way: &'static str,
    pub problem: &'static str,
    pub too_small: &'static str,
    pub too_large: &'static str,
    pub under_minimum: &'static str,
    pub over_maximum: &'static str,
    pub refused: &'static str,
    pub sign_in_refused: &'static str,
    pub error_code: &'static str,
    pub under_way: &'static str,
    pub already_in_part: &'static str,
    pub pay_anyway: &'static str,
    pub keep_waiting: &'static str,
    pub in_another_browser: &'static str,
    pub link: &'static str,

    // Promotions.
    pub discount: &'static str,
    pub have_code: &'static str,
    pub promotion_code: &'static str,
    pub apply: &'static str,
    pub code_not_valid: &'static str,
    pub code_used_up: &'static str,
    pub code_leaves_too_little: &'static str,
    pub identifying_digits: &'static str,
    pub no_more_codes: &'static str,

    // Paying. `{}` stands for a method.
    pub continue_to: &'static str,
    pub try_again: &'static str,
    pub pay_on_phone: &'static str,
    pub not_twice: &'static str,
    pub open_app: &'static str,
    pub app_failed: &'static str,
    pub scan: &'static str,
    pub save_and_scan: &'static str,
    pub save_and_show: &'static str,
    pub save: &'static str,
    pub code_label: &'static str,
    pub amount: &'static str,
    pub address: &'static str,
    pub exactly: &'static str,
    pub amount_at_least: &'static str,
    pub own_address: &'static str,
    pub copy: &'static str,
    pub copied: &'static str,
    pub time_left: &'static str,
    pub waiting: &'static str,
    pub have_paid: &'static str,
    pub simulator: &'static str,
    pub back: &'static str,
    pub order: &'static str,
    pub help: &'static str,
}

impl Words {
    /// The merchant's label for the method, or else its usual name.
    pub fn title(&self, config: &Config, method: &Method) -> String {
        if let Some(label) = config.pay_page.label(method, self.code) {
            return label.to_owned();
        }
        match (Config::titles(method), method.as_str()) {
            (Some(titles), _) => titles[usize::from(self.code == CHINESE.code)].to_owned(),
            (None, "card") => self.card.to_owned(),
            (None, name) => name[..1].to_uppercase() + &name[1..].replace(['_', '-'], " "),
        }
    }
}

/// The amount, without the trailing zeros of a currency that has six decimal places.
pub fn figure(money: &Money) -> String {
    let mut major = money.major().normalize();
    major.rescale(major.scale().max(money.currency().places().min(2)));
    major.to_string()
}

/// The sentence, with the amount in place of its `{}`.
pub fn with_amount(sentence: &str, amount: &Money) -> String {
    sentence.replace("{}", &format!("{} {}", figure(amount), amount.currency()))
}
