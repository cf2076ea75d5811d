//! Why a server gave no answer, and what is worth doing about that.

use std::time::Duration;

use ureq::http::{HeaderMap, HeaderValue, StatusCode};

use super::secrets::Secrets;
use super::tls;
use super::too_large::says_too_large;

/// How much is shown of a body that is not the API's.
const MAX_QUOTED_CHARS: usize = 300;
/// How servers say that a query ran out of time.
const TIMEOUT_WORDINGS: [&str; 4] = ["timed out", "timeout exceeded", "deadline exceeded", "cannot be executed in"];

pub enum Refusal {
    TooLarge(String),
    /// The server, a gateway or our own limit ended the query.
    TooSlow(String),
    /// Worth another try, after the wait that the server asked for, if any.
    Passing(String, Option<Duration>),
    /// The server works, and objects to this request.
    BadRequest(String),
    Final(String),
}

impl Refusal {
    pub fn why(&self) -> &str {
        let (Self::TooLarge(why)
        | Self::TooSlow(why)
        | Self::Passing(why, _)
        | Self::BadRequest(why)
        | Self::Final(why)) = self;
        why
    }

    /// Judges a reply by the server's own words, before any are hidden or cut. `fault` is what our reader made of it.
    pub(super) fn of_reply(
        status: StatusCode,
        headers: &HeaderMap,
        body: &str,
        fault: &str,
        secrets: &Secrets,
    ) -> Self {
        if status.is_redirection() {
            return Self::Final(redirect(status, headers, secrets));
        }
        let words = match body.chars().next() {
            Some('<') => None,
            Some('{') => Some(message_in(body).unwrap_or_else(|| fault.to_owned())),
            Some(_) | None => Some(body.to_owned()),
        };
        let why = match &words {
            Some(words) => {
                let most = if body.starts_with('{') { usize::MAX } else { MAX_QUOTED_CHARS };
                format!("HTTP {status}: {}", secrets.hidden_in(words).chars().take(most).collect::<String>())
            }
            None => {
                format!("HTTP {status} with an HTML page instead of the API's JSON; check the URL and the credentials")
            }
        };
        let words = words.unwrap_or_default();
        let retry_after = headers.get("retry-after").and_then(retry_after);
        match status.as_u16() {
            413 => Self::TooLarge(why),
            429 => Self::Passing(why, retry_after),
            _ if says_too_large(&words) => Self::TooLarge(why),
            504 => Self::TooSlow(why),
            _ if TIMEOUT_WORDINGS.iter().any(|wording| words.contains(wording)) => Self::TooSlow(why),
            500.. => Self::Passing(why, retry_after),
            400 | 422 => Self::BadRequest(why),
            _ => Self::Final(why),
        }
    }

    pub(super) fn of_connection(error: ureq::Error) -> Self {
        use ureq::Timeout::{Connect, Resolve};
        let why = error.to_string();
        match error {
            ureq::Error::BodyExceedsLimit(_) => Self::TooLarge(why),
            ureq::Error::Io(io) => match io.get_ref().and_then(|cause| cause.downcast_ref()) {
                Some(handshake) => Self::Final(tls::describe(handshake)),
                None if io.kind() == std::io::ErrorKind::InvalidData => Self::Final(why),
                None => Self::Passing(why, None),
            },
            ureq::Error::Timeout(Connect | Resolve) | ureq::Error::Protocol(_) | ureq::Error::Decompress(..) => {
                Self::Passing(why, None)
            }
            ureq::Error::Timeout(_) => Self::TooSlow(why),
            _ => Self::Final(why),
        }
    }
}

/// Prometheus's `error` is text. Google's is an object with a `message`, and Amazon has a `message` alone.
fn message_in(body: &str) -> Option<String> {
    let document: serde_json::Value = serde_json::from_str(body).ok()?;
    let mut places = ["/error", "/error/message", "/message"].into_iter();
    let text = places.find_map(|place| document.pointer(place)?.as_str()).map(str::to_owned);
    text.or_else(|| document.get("error").map(ToString::to_string))
}

fn redirect(status: StatusCode, headers: &HeaderMap, secrets: &Secrets) -> String {
    let Some(location) = headers.get("location").and_then(|value| value.to_str().ok()) else {
        return format!("HTTP {status}, without a target");
    };
    // The query of a sign-in page may hold a token.
    let target = secrets.hidden_in(location.split(['?', '#']).next().unwrap_or_default());
    format!("HTTP {status} to {target}. A redirect could carry credentials away, so give that URL if you trust it")
}

/// The header holds seconds or a date.
fn retry_after(value: &HeaderValue) -> Option<Duration> {
    let text = value.to_str().ok()?;
    if let Ok(seconds) = text.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    let until = chrono::DateTime::parse_from_rfc2822(text).ok()?.to_utc();
    Some((until - chrono::Utc::now()).to_std().unwrap_or_default())
}
