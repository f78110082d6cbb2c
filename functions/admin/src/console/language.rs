//! The console speaks English and Chinese. A sentence has its two forms side by side where it is used, so that none can
//! lack one. Single words, such as statuses, are in `names.tsv`.

use axum::{
    extract::Request,
    http::{
        HeaderMap, HeaderValue, Uri,
        header::{ACCEPT_LANGUAGE, COOKIE, SET_COOKIE},
    },
    middleware::Next,
    response::Response,
};
use cookie::Cookie;
use paylatch_domain::model::{Failure, FailureName};
use url::form_urlencoded;

const COOKIE_NAME: &str = "paylatch_language";
const PARAMETER: &str = "lang";
/// On each line, a name as the API writes it, a tab, and its Chinese.
const NAMES: &str = include_str!("../../assets/names.tsv");

/// Formats the English or the Chinese text, whichever the reader has chosen.
macro_rules! say {
    ($reader:expr, $english:literal, $chinese:literal $(,)?) => {
        if $reader.is_chinese() { format!($chinese) } else { format!($english) }
    };
}
pub(super) use say;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    English,
    Chinese,
}

impl Language {
    /// The address decides, then the cookie, and then the browser's first choice.
    pub fn of(uri: &Uri, headers: &HeaderMap) -> Self {
        let preferred = || Some(headers.get(ACCEPT_LANGUAGE)?.to_str().ok()?.to_owned());
        let chosen = in_query(uri).or_else(|| cookies(headers, COOKIE_NAME).next()).or_else(preferred);
        if chosen.is_some_and(|code| code.to_lowercase().starts_with("zh")) { Self::Chinese } else { Self::English }
    }

    pub fn is_chinese(self) -> bool {
        self == Self::Chinese
    }

    pub fn t(self, english: &'static str, chinese: &'static str) -> &'static str {
        if self.is_chinese() { chinese } else { english }
    }

    pub fn code(self) -> &'static str {
        self.t("en", "zh-Hans")
    }

    /// The query that shows the same page in the other language.
    pub fn switch(self, uri: &Uri) -> String {
        let kept =
            form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).filter(|(name, _)| name != PARAMETER);
        let mut query = form_urlencoded::Serializer::new(String::new());
        format!("?{}", query.extend_pairs(kept).append_pair(PARAMETER, self.t("zh", "en")).finish())
    }

    /// `partially_refunded` as "partially refunded", or in Chinese.
    pub fn name(self, word: impl ToString) -> String {
        let word = word.to_string();
        let chinese = NAMES.lines().find_map(|line| line.strip_prefix(&word)?.strip_prefix('\t'));
        chinese.filter(|_| self.is_chinese()).map_or_else(|| word.replace('_', " "), str::to_owned)
    }

    /// Why a call failed, in plain words, with the other end's own code if it gave one.
    pub fn cause(self, failure: &Failure) -> String {
        let words = match failure.name {
            FailureName::Timeout => self.t("it did not answer in time", "对方未及时响应"),
            FailureName::Unreachable => self.t("it could not be reached", "无法连接对方"),
            FailureName::HttpStatus => self.t("it answered with an HTTP error", "对方返回 HTTP 错误"),
            FailureName::NotAcknowledged => self.t("its answer was not SUCCESS", "对方的应答不是 SUCCESS"),
            FailureName::ChannelRefused => self.t("the channel refused the request", "渠道拒绝了请求"),
            FailureName::UnreadableReply => self.t("its answer could not be read", "无法解析对方的应答"),
            FailureName::NotConfigured => self.t("the config lacks something that it needs", "配置缺少所需的项"),
            FailureName::LeaseExpired => self.t("its worker stopped part of the way", "执行中途中断"),
            FailureName::StillWaiting => self.t("what it waits for has not come", "所等待的内容尚未到达"),
            FailureName::SuccessUnconfirmed => {
                self.t("the channel has not confirmed the payment", "渠道尚未确认该笔支付")
            }
            FailureName::RefundUnconfirmed => {
                self.t("the channel has not confirmed the refund", "渠道尚未确认该笔退款")
            }
            FailureName::StatementNotReady => {
                self.t("the channel has not yet produced the statement", "渠道尚未生成对账单")
            }
            FailureName::StatementRefused => self.t("the statement could not be used", "对账单无法使用"),
            FailureName::StoreFailed => self.t("the gateway's own table was busy or down", "网关的数据表繁忙或不可用"),
            _ => return failure.to_string(),
        };
        failure.code.as_ref().map_or(words.to_owned(), |code| say!(self, "{words}: {code}", "{words}：{code}"))
    }
}

/// The value of each cookie that has this name.
pub fn cookies(headers: &HeaderMap, name: &'static str) -> impl Iterator<Item = String> {
    let lines = headers.get_all(COOKIE).into_iter().filter_map(|line| line.to_str().ok());
    lines
        .flat_map(Cookie::split_parse)
        .flatten()
        .filter(move |cookie| cookie.name() == name)
        .map(|cookie| cookie.value().to_owned())
}

fn in_query(uri: &Uri) -> Option<String> {
    let mut parameters = form_urlencoded::parse(uri.query()?.as_bytes());
    parameters.find(|(name, _)| name == PARAMETER).map(|(_, code)| code.into_owned())
}

/// Keeps a language that the address has named, for the pages that follow.
pub async fn remember(request: Request, next: Next) -> Response {
    let chosen = in_query(request.uri()).map(|_| Language::of(request.uri(), request.headers()));
    let mut response = next.run(request).await;
    let cookie =
        chosen.map(|language| format!("{COOKIE_NAME}={}; Path=/; Max-Age=31536000; SameSite=Lax", language.code()));
    if let Some(cookie) = cookie.and_then(|cookie| HeaderValue::try_from(cookie).ok()) {
        response.headers_mut().append(SET_COOKIE, cookie);
    }
    response
}
