//! One API call, with bounded retries.

use std::time::Duration;

use ureq::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};

use super::address::{Address, Login};
use super::proxy::proxy_for;
use super::route::Route;
use super::secrets::Secrets;
use super::tls::{self, Identity};
use super::too_large::says_too_large;
use crate::base::diagnostic::{InputError, Source};
use crate::base::time::Timestamp;
use crate::input::series::{ApiAnswer, read_api_answer};

const ATTEMPTS: u32 = 5;
const FIRST_WAIT: Duration = Duration::from_millis(200);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const MAX_BODY_BYTES: u64 = 512 << 20;
/// How much is shown of a body that is not the API's.
const MAX_QUOTED_CHARS: usize = 300;

#[derive(Default)]
pub struct Credentials {
    pub bearer_token: Option<String>,
    /// `user:password`
    pub basic: Option<String>,
    /// `Name: value`
    pub headers: Vec<String>,
    /// Certificates to trust instead of the usual ones, as PEM.
    pub authorities: Option<Source>,
    pub identity: Option<Identity>,
}

pub struct Client {
    /// Without a user or a password, so that it can be shown.
    name: String,
    /// The path before `/api/v1`.
    prefix: String,
    /// The origin of the proxy, if there is one.
    proxy: Option<String>,
    route: Route,
    headers: HeaderMap,
    secrets: Secrets,
}

pub enum Refusal {
    TooLarge(String),
    /// Worth another try, after the wait that the server asked for, if any.
    Passing(String, Option<Duration>),
    Final(String),
}

struct Reply {
    status: StatusCode,
    retry_after: Option<Duration>,
    body: String,
}

impl Client {
    pub fn new(url: &str, credentials: Credentials, timeout: Duration) -> Result<Self, InputError> {
        let Some(address) = Address::parse(url).filter(|it| matches!(it.scheme.as_str(), "http" | "https")) else {
            return Err(InputError::new("the server's URL must look like https://host:9090 or https://host/prefix"));
        };
        let proxy = proxy_for(&address, |name| std::env::var(name).ok())?;
        let tls = tls::settings(credentials.authorities.as_ref(), credentials.identity.as_ref())?;
        let route = Route::new(&address, proxy.as_ref(), tls, timeout)?;
        let headers = headers(&credentials, &address, &route)
            .ok_or_else(|| InputError::new("a header or a token is not of the form `Name: value` on one line"))?;
        let mut secrets = Secrets::default();
        for (name, value) in &headers {
            secrets.add_header(name.as_str(), &String::from_utf8_lossy(value.as_bytes()));
        }
        Ok(Self {
            name: address.origin() + &address.path,
            prefix: address.path,
            proxy: proxy.map(|proxy| proxy.origin()),
            route,
            headers,
            secrets,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its name, and the proxy's, since a failure may be either's.
    pub(super) fn name_and_route(&self) -> String {
        match &self.proxy {
            Some(proxy) => format!("{} through the proxy {proxy}", self.name),
            None => self.name.clone(),
        }
    }

    pub(super) fn redacted(&self, text: &str) -> String {
        self.secrets.hidden_in(text)
    }

    pub(super) fn call(&self, endpoint: &str, parameters: &[(&str, String)]) -> Result<ApiAnswer, Refusal> {
        Self::with_retries(|| self.unless_cut_by_a_limit(self.attempt(endpoint, parameters, read_api_answer)?))
    }

    /// Of an endpoint whose `data` is a list of names.
    pub(super) fn list(&self, endpoint: &str, parameters: &[(&str, String)]) -> Result<Vec<String>, Refusal> {
        Self::with_retries(|| self.attempt(endpoint, parameters, read_names))
    }

    fn with_retries<T>(try_once: impl Fn() -> Result<T, Refusal>) -> Result<T, Refusal> {
        let mut attempt = 1;
        loop {
            let outcome = try_once();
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

    /// Those that the server may have samples of between two times. None if it does not say.
    pub(super) fn metric_names(&self, start: Timestamp, end: Timestamp) -> Vec<String> {
        let span = [("start", start.seconds().to_string()), ("end", end.seconds().to_string())];
        self.attempt("label/__name__/values", &span, read_names).unwrap_or_default()
    }

    /// A refusal is judged by the server's own words, before any are hidden or cut.
    fn attempt<T>(
        &self,
        endpoint: &str,
        parameters: &[(&str, String)],
        read: fn(&str) -> Result<T, String>,
    ) -> Result<T, Refusal> {
        let Reply { status, retry_after, body } = self.send(endpoint, parameters).map_err(broken_connection)?;
        let body = body.trim();
        let (is_too_large, why) = match read(body) {
            Ok(answer) if status.is_success() => return Ok(answer),
            Err(error) if body.starts_with('{') => {
                (says_too_large(&error), format!("HTTP {status}: {}", self.redacted(&error)))
            }
            _ if body.starts_with('<') => {
                let advice = "check the URL and the credentials";
                (false, format!("HTTP {status} with an HTML page instead of the API's JSON; {advice}"))
            }
            _ => {
                let quoted: String = self.redacted(body).chars().take(MAX_QUOTED_CHARS).collect();
                (says_too_large(body), format!("HTTP {status}: {quoted}"))
            }
        };
        Err(match status.as_u16() {
            413 => Refusal::TooLarge(why),
            429 => Refusal::Passing(why, retry_after),
            _ if is_too_large => Refusal::TooLarge(why),
            500.. => Refusal::Passing(why, retry_after),
            _ => Refusal::Final(why),
        })
    }

    /// A server that allows partial answers reports a store's limit as a warning, beside the series that fitted.
    fn unless_cut_by_a_limit(&self, answer: ApiAnswer) -> Result<ApiAnswer, Refusal> {
        match answer.warnings.iter().find(|warning| says_too_large(warning)) {
            Some(warning) => Err(Refusal::TooLarge(format!("the answer is partial: {}", self.redacted(warning)))),
            None => Ok(answer),
        }
    }

    fn send(&self, endpoint: &str, parameters: &[(&str, String)]) -> Result<Reply, ureq::Error> {
        let mut request = self.route.agent.get(format!("{}{}/api/v1/{endpoint}", self.route.origin, self.prefix));
        for (name, value) in parameters {
            request = request.query(name, value);
        }
        // Thanos would otherwise answer with whatever stores it could reach.
        request = request.query("partial_response", "false");
        for (name, value) in &self.headers {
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

fn read_names(body: &str) -> Result<Vec<String>, String> {
    #[derive(serde::Deserialize)]
    struct Names {
        data: Option<Vec<String>>,
        error: Option<String>,
    }
    let Names { data, error } = serde_json::from_str(body).map_err(|error| error.to_string())?;
    error.map_or(Ok(data.unwrap_or_default()), Err)
}

/// `None` if one of them cannot be sent.
fn headers(credentials: &Credentials, address: &Address, route: &Route) -> Option<HeaderMap> {
    let mut headers = HeaderMap::new();
    for line in &credentials.headers {
        let (name, value) = line.split_once(':')?;
        headers.try_append(name.trim().parse::<HeaderName>().ok()?, value.trim().parse().ok()?).ok()?;
    }
    let given_login = credentials.basic.as_deref().map(Login::parse);
    let basic = given_login.as_ref().or(address.login.as_ref()).map(Login::header_value);
    let bearer = credentials.bearer_token.as_ref().map(|token| format!("Bearer {token}"));
    let authorization = basic.or(bearer).map(|value| ("authorization", value));
    for (name, value) in authorization.iter().chain(&route.headers) {
        // A header that was spelled out wins.
        headers.try_entry(*name).ok()?.or_insert(value.parse().ok()?);
    }
    Some(headers)
}

fn broken_connection(error: ureq::Error) -> Refusal {
    let why = error.to_string();
    match error {
        ureq::Error::BodyExceedsLimit(_) => Refusal::TooLarge(why),
        ureq::Error::Io(io) => match io.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(handshake) => Refusal::Final(tls::describe(handshake)),
            None if io.kind() == std::io::ErrorKind::InvalidData => Refusal::Final(why),
            None => Refusal::Passing(why, None),
        },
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
