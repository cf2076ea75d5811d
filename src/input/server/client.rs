//! One API call, with bounded retries.

use std::sync::RwLock;
use std::time::Duration;

use serde::de::DeserializeOwned;
use ureq::http::{HeaderMap, HeaderName, Response};
use ureq::{Body, RequestBuilder};

use super::address::{Address, Login};
use super::proxy::proxy_for;
use super::refusal::Refusal;
use super::route::Route;
use super::secrets::Secrets;
use super::tls::{self, Identity};
use super::too_large::says_too_large;
use crate::base::diagnostic::{InputError, Source};
use crate::base::labels::is_plain_label_name;
use crate::base::period::Period;
use crate::input::series::{ApiAnswer, read_api_answer};

pub(super) const ATTEMPTS: u32 = 5;
pub(super) const FEW_ATTEMPTS: u32 = 2;
const FIRST_WAIT: Duration = Duration::from_millis(200);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
pub(super) const MAX_BODY_BYTES: u64 = 512 << 20;
/// A request means nearly the same without these.
const OPTIONAL_PARAMETERS: [&str; 4] = ["partial_response", "nocache", "lookback_delta", "exclude_alerts"];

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
    refused_parameters: RwLock<Vec<&'static str>>,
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
            refused_parameters: RwLock::default(),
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
        with_retries(ATTEMPTS, || self.unless_cut_by_a_limit(self.attempt(endpoint, parameters, read_api_answer)?))
    }

    pub(super) fn call_once(&self, endpoint: &str, parameters: &[(&str, String)]) -> Result<ApiAnswer, Refusal> {
        self.attempt(endpoint, parameters, read_api_answer)
    }

    /// Of an endpoint whose `data` is a list of names.
    pub(super) fn list(&self, endpoint: &str, parameters: &[(&str, String)]) -> Result<Vec<String>, Refusal> {
        Ok(with_retries(ATTEMPTS, || self.attempt(endpoint, parameters, read_data))?.unwrap_or_default())
    }

    /// The `data` of an endpoint that a server need not have. Some answer for those with a 5xx, so the tries are few.
    pub(super) fn data<T: DeserializeOwned>(
        &self,
        endpoint: &str,
        parameters: &[(&str, String)],
    ) -> Result<T, Refusal> {
        let data = with_retries(FEW_ATTEMPTS, || self.attempt(endpoint, parameters, read_data))?;
        data.ok_or_else(|| Refusal::Final("the answer has no `data`".to_owned()))
    }

    /// The values of a label, among series that the server may have samples of in a period.
    pub(super) fn label_values(&self, label: &str, Period { from, to }: Period) -> Result<Vec<String>, Refusal> {
        let span = [("start", from.seconds().to_string()), ("end", to.seconds().to_string())];
        Ok(with_retries(FEW_ATTEMPTS, || self.attempt(&values_endpoint(label), &span, read_data))?.unwrap_or_default())
    }

    /// Sends a request of the remote read protocol, and gives `read` the reply.
    pub(super) fn remote_read(
        &self,
        request: &[u8],
        attempts: u32,
        mut read: impl FnMut(Body) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        with_retries(attempts, || {
            let post = self.with_headers(self.route.agent.post(self.url("read")));
            let post = post.content_type("application/x-protobuf").header("content-encoding", "snappy");
            let post = post.header("x-prometheus-remote-read-version", "0.1.0");
            let mut response = post.send(request).map_err(Refusal::of_connection)?;
            if response.status().is_success() {
                return read(response.into_body());
            }
            let body = text_of(&mut response)?;
            Err(Refusal::of_reply(response.status(), response.headers(), body.trim(), body.trim(), &self.secrets))
        })
    }

    /// Some servers refuse a parameter that they do not know. Those are then left out, here and from now on.
    fn attempt<T>(
        &self,
        endpoint: &str,
        parameters: &[(&str, String)],
        read: fn(&str) -> Result<T, String>,
    ) -> Result<T, Refusal> {
        let mut all = parameters.to_vec();
        // Thanos would otherwise answer with whatever stores it could reach.
        all.push(("partial_response", "false".to_owned()));
        let is_refused = |name: &str| self.refused_parameters.read().is_ok_and(|refused| refused.contains(&name));
        all.retain(|(name, _)| !is_refused(name));
        loop {
            let outcome = self.get(endpoint, &all, read);
            let Err(Refusal::BadRequest(why)) = &outcome else { return outcome };
            let sent = || OPTIONAL_PARAMETERS.into_iter().filter(|name| all.iter().any(|(sent, _)| sent == name));
            let is_vague = why.to_lowercase().contains("param") && !why.contains("\"query\"");
            let named = sent().find(|name| why.contains(name));
            let suspect = if is_vague { sent().next() } else { None };
            let Some(culprit) = named.or(suspect) else { return outcome };
            all.retain(|(name, _)| *name != culprit);
            if named.is_some()
                && let Ok(mut refused) = self.refused_parameters.write()
            {
                refused.push(culprit);
            }
        }
    }

    /// Whether the server reads a parameter, which it shows by objecting to a value that makes no sense.
    pub(super) fn reads_parameter(&self, name: &str) -> bool {
        const NONSENSE: &str = "probe";
        let outcome = self.get("query", &[("query", "1".to_owned()), (name, NONSENSE.to_owned())], read_api_answer);
        matches!(outcome, Err(Refusal::BadRequest(why)) if why.contains(NONSENSE))
    }

    fn get<T>(
        &self,
        endpoint: &str,
        parameters: &[(&str, String)],
        read: fn(&str) -> Result<T, String>,
    ) -> Result<T, Refusal> {
        self.get_at(&self.url(endpoint), parameters, read)
    }

    /// The reply of an endpoint of Alertmanager's API.
    pub(super) fn alertmanager_document(&self, endpoint: &str) -> Result<serde_json::Value, Refusal> {
        let url = format!("{}{}/api/v2/{endpoint}", self.route.origin, self.prefix);
        let read = |body: &str| serde_json::from_str(body).map_err(|error| format!("invalid JSON: {error}"));
        with_retries(ATTEMPTS, || self.get_at(&url, &[], read))
    }

    fn get_at<T>(
        &self,
        url: &str,
        parameters: &[(&str, String)],
        read: fn(&str) -> Result<T, String>,
    ) -> Result<T, Refusal> {
        let mut request = self.with_headers(self.route.agent.get(url));
        for (name, value) in parameters {
            request = request.query(name, value);
        }
        let mut response = request.call().map_err(Refusal::of_connection)?;
        let body = text_of(&mut response)?;
        match read(body.trim()) {
            Ok(answer) if response.status().is_success() => Ok(answer),
            outcome => {
                let fault = outcome.err().unwrap_or_default();
                Err(Refusal::of_reply(response.status(), response.headers(), body.trim(), &fault, &self.secrets))
            }
        }
    }

    /// A server that allows partial answers reports a store's limit as a warning, beside the series that fitted.
    fn unless_cut_by_a_limit(&self, answer: ApiAnswer) -> Result<ApiAnswer, Refusal> {
        match answer.warnings.iter().find(|warning| says_too_large(warning)) {
            Some(warning) => Err(Refusal::TooLarge(format!("the answer is partial: {}", self.redacted(warning)))),
            None => Ok(answer),
        }
    }

    fn url(&self, endpoint: &str) -> String {
        format!("{}{}/api/v1/{endpoint}", self.route.origin, self.prefix)
    }

    fn with_headers<B>(&self, mut request: RequestBuilder<B>) -> RequestBuilder<B> {
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        request
    }

    /// Whether the server is VictoriaMetrics, which alone counts the series that a query has read.
    pub(super) fn is_victoria_metrics(&self) -> bool {
        let has_count = |body: &str| {
            let document: serde_json::Value = serde_json::from_str(body).map_err(|error| error.to_string())?;
            Ok(document.pointer("/stats/seriesFetched").is_some())
        };
        with_retries(FEW_ATTEMPTS, || self.attempt("query", &[("query", "vector(1)".to_owned())], has_count))
            .unwrap_or(false)
    }
}

fn with_retries<T>(attempts: u32, mut try_once: impl FnMut() -> Result<T, Refusal>) -> Result<T, Refusal> {
    let mut attempt = 1;
    loop {
        let outcome = try_once();
        let Err(Refusal::Passing(why, asked_wait)) = outcome else { return outcome };
        let wait = asked_wait.unwrap_or(FIRST_WAIT * 2_u32.pow(attempt - 1));
        if wait > LONGEST_WAIT {
            return Err(Refusal::Final(format!("{why}; it asks for a wait of {}s", wait.as_secs())));
        }
        if attempt == attempts {
            return Err(Refusal::Final(format!("{why}, after {attempts} attempts")));
        }
        std::thread::sleep(wait);
        attempt += 1;
    }
}

fn text_of(response: &mut Response<Body>) -> Result<String, Refusal> {
    let body = response.body_mut().with_config().limit(MAX_BODY_BYTES);
    body.lossy_utf8(true).read_to_string().map_err(Refusal::of_connection)
}

fn read_data<T: DeserializeOwned>(body: &str) -> Result<Option<T>, String> {
    #[derive(serde::Deserialize)]
    struct Document<T> {
        data: Option<T>,
        error: Option<serde_json::Value>,
    }
    let Document { data, error } = serde_json::from_str(body).map_err(|error| format!("invalid JSON: {error}"))?;
    error.map_or(Ok(data), |error| Err(error.to_string()))
}

/// A name that is not plain is escaped as the API asks, since a path cannot hold a slash.
pub(super) fn values_endpoint(label: &str) -> String {
    if is_plain_label_name(label) && !label.starts_with("U__") {
        return format!("label/{label}/values");
    }
    let mut escaped = String::new();
    for character in label.chars() {
        match character {
            '_' => escaped += "__",
            _ if character.is_ascii_alphanumeric() => escaped.push(character),
            _ => escaped += &format!("_{:x}_", u32::from(character)),
        }
    }
    format!("label/U__{escaped}/values")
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
