//! One API call, with bounded retries.

use std::time::Duration;

use base64::Engine;
use ureq::http::{HeaderName, HeaderValue, StatusCode, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

use crate::diagnostic::InputError;
use crate::series::{ApiAnswer, read_api_answer};

const ATTEMPTS: u32 = 5;
const FIRST_WAIT: Duration = Duration::from_millis(200);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const MAX_BODY_BYTES: u64 = 512 << 20;
/// How Prometheus, Thanos, Mimir and VictoriaMetrics say that a query asks for too much.
const TOO_LARGE: [&str; 7] = [
    "too many samples",
    "exceeded the maximum",
    "exceeds the limit",
    "limit exceeded",
    "exceeded maximum",
    "cannot select more than",
    "too many points",
];

#[derive(Default)]
pub struct Credentials {
    pub bearer_token: Option<String>,
    /// `user:password`
    pub basic: Option<String>,
    /// `Name: value`
    pub headers: Vec<String>,
    /// Certificates to trust instead of the usual ones, as PEM.
    pub authorities: Option<Vec<u8>>,
}

pub struct Server {
    agent: ureq::Agent,
    /// Without a user or a password, so that it can be shown.
    base: String,
    headers: Vec<Header>,
    secrets: Vec<String>,
}

pub enum Refusal {
    TooLarge(String),
    /// Worth another try, after the wait that the server asked for, if any.
    Passing(String, Option<Duration>),
    Final(String),
}

/// A server's URL, taken apart.
struct Address {
    base: String,
    /// `user:password`, if the URL has them.
    user: Option<String>,
}

impl Address {
    fn parse(url: &str) -> Option<Self> {
        let uri: Uri = url.parse().ok()?;
        let scheme = uri.scheme_str()?;
        if !matches!(scheme, "http" | "https") || uri.query().is_some() {
            return None;
        }
        let mut host = uri.authority()?.as_str();
        let mut user = None;
        if let Some((encoded, rest)) = host.rsplit_once('@') {
            user = Some(percent_encoding::percent_decode_str(encoded).decode_utf8_lossy().into_owned());
            host = rest;
        }
        Some(Self { base: format!("{scheme}://{host}{}", uri.path().trim_end_matches('/')), user })
    }
}

struct Header {
    name: HeaderName,
    value: HeaderValue,
}

impl Header {
    fn parse(line: &str) -> Option<Self> {
        let (name, value) = line.split_once(':')?;
        Some(Self { name: name.trim().parse().ok()?, value: value.trim().parse().ok()? })
    }
}

struct Reply {
    status: StatusCode,
    retry_after: Option<Duration>,
    body: String,
}

impl Server {
    pub fn new(url: &str, credentials: Credentials, timeout: Duration) -> Result<Self, InputError> {
        let Some(Address { base, user }) = Address::parse(url) else {
            return Err(InputError::new("the server's URL must look like https://host:9090 or https://host/prefix"));
        };
        let mut secrets = Vec::new();
        let mut lines = credentials.headers;
        if let Some(basic) = credentials.basic.or(user) {
            if let Some((_, password)) = basic.split_once(':') {
                secrets.push(password.to_owned());
            }
            lines.push(format!("Authorization: Basic {}", base64::engine::general_purpose::STANDARD.encode(basic)));
        } else if let Some(token) = credentials.bearer_token {
            lines.push(format!("Authorization: Bearer {token}"));
        }

        let mut headers = Vec::new();
        for line in &lines {
            let Some(header) = Header::parse(line) else {
                return Err(InputError::new("a header or a token is not of the form `Name: value` on one line"));
            };
            headers.push(header);
            if let Some(last_word) = line.rsplit([' ', ':']).next() {
                secrets.push(last_word.to_owned());
            }
        }
        secrets.retain(|secret| !secret.is_empty());
        Ok(Self { agent: agent(credentials.authorities.as_deref(), timeout)?, base, headers, secrets })
    }

    pub fn name(&self) -> &str {
        &self.base
    }

    /// Servers and proxies echo requests in their error pages.
    pub(super) fn redacted(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.secrets {
            text = text.replace(secret, "<redacted>");
        }
        text
    }

    pub(super) fn call(&self, endpoint: &str, parameters: &[(&str, String)]) -> Result<ApiAnswer, Refusal> {
        let mut attempt = 1;
        loop {
            let outcome = self.attempt(endpoint, parameters);
            let Err(Refusal::Passing(why, asked_wait)) = outcome else { return outcome };
            let wait = asked_wait.unwrap_or(FIRST_WAIT * 2_u32.pow(attempt - 1));
            if wait > LONGEST_WAIT {
                return Err(Refusal::Final(format!("{why}; it asks for a wait of {}s", wait.as_secs())));
            }
            if attempt == ATTEMPTS {
                return Err(Refusal::Final(format!("{why}, after {ATTEMPTS} attempts")));
            }
            std::thread::sleep(wait);
            attempt += 1;
        }
    }

    fn attempt(&self, endpoint: &str, parameters: &[(&str, String)]) -> Result<ApiAnswer, Refusal> {
        let Reply { status, retry_after, body } = self.send(endpoint, parameters).map_err(broken_connection)?;
        let why = match read_api_answer(&body) {
            Ok(answer) if status.is_success() => return Ok(answer),
            Err(error) if body.trim_start().starts_with('{') => format!("HTTP {status}: {}", self.redacted(&error)),
            _ if body.trim_start().starts_with('<') => {
                format!("HTTP {status} with an HTML page instead of the API's JSON; check the URL and the credentials")
            }
            _ => format!("HTTP {status}: {}", self.redacted(body.trim()).chars().take(300).collect::<String>()),
        };
        Err(match status.as_u16() {
            413 => Refusal::TooLarge(why),
            429 => Refusal::Passing(why, retry_after),
            _ if TOO_LARGE.iter().any(|words| why.contains(words)) => Refusal::TooLarge(why),
            500.. => Refusal::Passing(why, retry_after),
            _ => Refusal::Final(why),
        })
    }

    fn send(&self, endpoint: &str, parameters: &[(&str, String)]) -> Result<Reply, ureq::Error> {
        let mut request = self.agent.get(format!("{}/api/v1/{endpoint}", self.base));
        for (name, value) in parameters {
            request = request.query(name, value);
        }
        // Thanos would otherwise answer with whatever stores it could reach.
        request = request.query("partial_response", "false");
        for Header { name, value } in &self.headers {
            request = request.header(name, value);
        }
        let mut response = request.call()?;
        Ok(Reply {
            status: response.status(),
            retry_after: response.headers().get("retry-after").and_then(retry_after),
            body: response.body_mut().with_config().limit(MAX_BODY_BYTES).lossy_utf8(true).read_to_string()?,
        })
    }
}

fn agent(authorities: Option<&[u8]>, timeout: Duration) -> Result<ureq::Agent, InputError> {
    let mut tls = TlsConfig::builder();
    if let Some(pem) = authorities {
        let mut certificates = Vec::new();
        for item in parse_pem(pem) {
            if let Ok(PemItem::Certificate(certificate)) = item {
                certificates.push(certificate);
            }
        }
        if certificates.is_empty() {
            return Err(InputError::new("the CA file has no PEM certificate"));
        }
        tls = tls.root_certs(RootCerts::new_with_certs(&certificates));
    }
    // A redirect could carry the headers to another host.
    let config =
        ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).timeout_global(Some(timeout));
    Ok(config.tls_config(tls.build()).build().into())
}

fn broken_connection(error: ureq::Error) -> Refusal {
    let why = error.to_string();
    match error {
        ureq::Error::BodyExceedsLimit(_) => Refusal::TooLarge(why),
        ureq::Error::Io(io) if io.kind() != std::io::ErrorKind::InvalidData => Refusal::Passing(why, None),
        ureq::Error::Timeout(_) | ureq::Error::Protocol(_) | ureq::Error::Decompress(..) => Refusal::Passing(why, None),
        _ => Refusal::Final(why),
    }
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
