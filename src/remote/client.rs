//! One API call, with bounded retries.

use std::time::Duration;

use base64::Engine;
use ureq::http::{HeaderName, HeaderValue, Uri};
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
    headers: Vec<(HeaderName, HeaderValue)>,
    secrets: Vec<String>,
}

pub enum Refusal {
    TooLarge(String),
    /// Worth another try, after the wait that the server asked for, if any.
    Passing(String, Option<Duration>),
    Final(String),
}

impl Server {
    pub fn new(url: &str, credentials: Credentials, timeout: Duration) -> Result<Self, InputError> {
        let uri = url
            .parse::<Uri>()
            .ok()
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")) && uri.query().is_none());
        let uri = uri.ok_or_else(|| {
            InputError::new("the server's URL must look like https://host:9090 or https://host/prefix")
        })?;
        let authority = uri.authority().map_or("", |authority| authority.as_str());
        let (user, host) = authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
        let base = format!("{}://{host}{}", uri.scheme_str().unwrap_or(""), uri.path().trim_end_matches('/'));

        let decoded = user.map(|user| percent_encoding::percent_decode_str(user).decode_utf8_lossy().into_owned());
        let basic = credentials.basic.or(decoded);
        let mut secrets: Vec<_> =
            basic.iter().filter_map(|basic| basic.split_once(':')).map(|(_, password)| password.to_owned()).collect();
        let basic = basic
            .map(|basic| format!("Authorization: Basic {}", base64::engine::general_purpose::STANDARD.encode(basic)));
        let authorization = basic.or(credentials.bearer_token.map(|token| format!("Authorization: Bearer {token}")));
        let mut headers = Vec::new();
        for line in credentials.headers.iter().chain(&authorization) {
            let header = line
                .split_once(':')
                .and_then(|(name, value)| Some((name.trim().parse().ok()?, value.trim().parse().ok()?)));
            headers.push(
                header.ok_or_else(|| {
                    InputError::new("a header or a token is not of the form `Name: value` on one line")
                })?,
            );
            secrets.extend(line.rsplit([' ', ':']).next().map(str::to_owned));
        }
        secrets.retain(|secret| !secret.is_empty());

        let mut tls = TlsConfig::builder();
        if let Some(pem) = &credentials.authorities {
            let found: Vec<_> = parse_pem(pem)
                .filter_map(|item| if let Ok(PemItem::Certificate(it)) = item { Some(it) } else { None })
                .collect();
            if found.is_empty() {
                return Err(InputError::new("the CA file has no PEM certificate"));
            }
            tls = tls.root_certs(RootCerts::new_with_certs(&found));
        }
        // A redirect could carry the headers to another host.
        let config =
            ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).timeout_global(Some(timeout));
        Ok(Self { agent: config.tls_config(tls.build()).build().into(), base, headers, secrets })
    }

    pub fn name(&self) -> &str {
        &self.base
    }

    /// Servers and proxies echo requests in their error pages.
    pub(super) fn redacted(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "<redacted>"))
    }

    pub(super) fn call(&self, endpoint: &str, parameters: &[(&str, String)]) -> Result<ApiAnswer, Refusal> {
        let mut attempt = 1;
        loop {
            match self.attempt(endpoint, parameters) {
                Err(Refusal::Passing(why, Some(wait))) if wait > LONGEST_WAIT => {
                    return Err(Refusal::Final(format!("{why}; it asks for a wait of {}s", wait.as_secs())));
                }
                Err(Refusal::Passing(_, wait)) if attempt < ATTEMPTS => {
                    std::thread::sleep(wait.unwrap_or(FIRST_WAIT * 2_u32.pow(attempt - 1)))
                }
                Err(Refusal::Passing(why, _)) => {
                    return Err(Refusal::Final(format!("{why}, after {ATTEMPTS} attempts")));
                }
                settled => return settled,
            }
            attempt += 1;
        }
    }

    fn attempt(&self, endpoint: &str, parameters: &[(&str, String)]) -> Result<ApiAnswer, Refusal> {
        let broken = |error| match error {
            ureq::Error::BodyExceedsLimit(_) => Refusal::TooLarge(error.to_string()),
            ureq::Error::Io(ref io) if io.kind() != std::io::ErrorKind::InvalidData => {
                Refusal::Passing(error.to_string(), None)
            }
            ureq::Error::Timeout(_) | ureq::Error::Protocol(_) | ureq::Error::Decompress(..) => {
                Refusal::Passing(error.to_string(), None)
            }
            _ => Refusal::Final(error.to_string()),
        };
        // Thanos would otherwise answer with whatever stores it could reach.
        let request = self
            .agent
            .get(format!("{}/api/v1/{endpoint}", self.base))
            .query_pairs(parameters.iter().map(|(name, value)| (*name, value.as_str())))
            .query("partial_response", "false");
        let mut response = self
            .headers
            .iter()
            .fold(request, |request, (name, value)| request.header(name, value))
            .call()
            .map_err(broken)?;
        let wait = response.headers().get("retry-after").and_then(|value| retry_after(value.to_str().ok()?));
        let (status, body) = (
            response.status(),
            response
                .body_mut()
                .with_config()
                .limit(MAX_BODY_BYTES)
                .lossy_utf8(true)
                .read_to_string()
                .map_err(broken)?,
        );
        let why = match read_api_answer(&body) {
            Ok(answer) if status.is_success() => return Ok(answer),
            Err(error) if body.trim_start().starts_with('{') => format!("HTTP {status}: {}", self.redacted(&error)),
            _ if body.trim_start().starts_with('<') => {
                format!("HTTP {status} with an HTML page instead of the API's JSON; check the URL and the credentials")
            }
            _ => format!("HTTP {status}: {}", self.redacted(body.trim()).chars().take(300).collect::<String>()),
        };
        Err(match status.as_u16() {
            code if code == 413 || (code != 429 && TOO_LARGE.iter().any(|words| why.contains(words))) => {
                Refusal::TooLarge(why)
            }
            429 | 500.. => Refusal::Passing(why, wait),
            _ => Refusal::Final(why),
        })
    }
}

fn retry_after(value: &str) -> Option<Duration> {
    let until = || {
        Some(
            (chrono::DateTime::parse_from_rfc2822(value).ok()?.to_utc() - chrono::Utc::now())
                .to_std()
                .unwrap_or_default(),
        )
    };
    value.trim().parse().ok().map(Duration::from_secs).or_else(until)
}
