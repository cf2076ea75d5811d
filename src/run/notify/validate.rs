//! Checks a part of the configuration against its schema. Any value may be a secret, so no message repeats one.

use super::schema::{Section, Type};
use crate::base::time::Duration;
use crate::syntax::yaml::{Kind, Node, Reader, ScalarType, Style};

const GO_UNITS: [&str; 8] = ["ns", "us", "µs", "μs", "ms", "s", "m", "h"];
const SLACK_BOT_URL: &str = "https://slack.com/api/chat.postMessage";

pub struct Validator<'a> {
    pub yaml: &'a mut Reader,
    pub global: Option<&'a Node>,
}

/// Reads a boolean as go-yaml does. A quoted value is text, not a boolean.
pub fn flag(node: &Node) -> Option<bool> {
    let Kind::Scalar(text, Style::Plain) = &node.kind else { return None };
    let is_among = |words: &str| words.split(' ').any(|word| word == &**text);
    if is_among("true True TRUE yes Yes YES on On ON y Y") {
        return Some(true);
    }
    is_among("false False FALSE no No NO off Off OFF n N").then_some(false)
}

fn is_set(node: &Node) -> bool {
    let is_empty_map = node.is_mapping() && node.entries().is_empty();
    node.as_str() != Some("") && flag(node) != Some(false) && !is_empty_map
}

fn is_url(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let Some(rest) = lower.strip_prefix("http://").or(lower.strip_prefix("https://")) else { return false };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    let port = host.rsplit(']').next().and_then(|after| after.rsplit_once(':')).map_or("", |(_, port)| port);
    !host.is_empty()
        && !host.contains([' ', '{', '}', '|', '^', '`', '\\'])
        && port.bytes().all(|byte| byte.is_ascii_digit())
        && !text.contains(|c: char| c.is_ascii_control())
}

fn is_host_and_port(text: &str) -> bool {
    let Some((host, port)) = text.rsplit_once(':') else { return text.is_empty() };
    !port.is_empty() && (!host.contains(':') || host.ends_with(']'))
}

fn is_go_duration(text: &str) -> bool {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let text = text.trim_start_matches(['+', '-']);
    let mut units = text.split(is_numeric).filter(|unit| !unit.is_empty());
    text == "0"
        || (text.starts_with(is_numeric) && !text.ends_with(is_numeric) && units.all(|it| GO_UNITS.contains(&it)))
}

impl Validator<'_> {
    /// `what` names it in messages.
    pub fn section(&mut self, node: &Node, section: &Section, what: &'static str) {
        let known: Vec<_> = section.keys.iter().flat_map(|(_, keys)| keys.split_whitespace()).collect();
        if self.yaml.fields(node, what, &known).is_none() {
            return;
        }
        for (expected, keys) in section.keys {
            for key in keys.split_whitespace() {
                if let Some(value) = node.get(key) {
                    self.value(value, *expected, key);
                }
            }
        }
        for keys in section.exclusive {
            let set: Vec<_> = keys.split_whitespace().filter(|key| self.is_set(node, key)).collect();
            if let [first, second, ..] = set[..] {
                self.yaml
                    .error(node.key(second).unwrap_or(node), format!("`{first}` and `{second}` cannot both be set"));
            }
        }
        for keys in section.required {
            if !keys.split_whitespace().any(|key| self.is_set(node, key)) {
                let keys: Vec<_> = keys.split_whitespace().collect();
                self.yaml.error(node, format!("{what} needs `{}`", keys.join("` or `").replace('?', "")));
            }
        }
        if let Some(fault) = self.particular_fault(node, what) {
            self.yaml.error(node, fault);
        }
    }

    /// What one section asks beyond its schema.
    fn particular_fault(&self, node: &Node, what: &str) -> Option<&'static str> {
        let has = |keys: &str| keys.split(' ').any(|key| self.is_set(node, key));
        let text = |key: &str| self.at(node, key).and_then(Node::as_str);
        match what {
            "http_config" | "oauth2" if has("no_proxy") && !has("proxy_url") => Some("`no_proxy` needs `proxy_url`"),
            "http_config" | "oauth2" if has("proxy_connect_header") && !has("proxy_url proxy_from_environment") => {
                Some("`proxy_connect_header` needs a proxy")
            }
            "tls_config" | "smtp_tls_config" if has("cert cert_file cert_ref") != has("key key_file key_ref") => {
                Some("a client's certificate and its key go together")
            }
            "jira" if node.key("api_type").is_some() && node.get("api_type").is_none() => Some("`api_type` is empty"),
            "telegram" if text("chat_id") == Some("0") && !has("chat_id_file") => Some("`chat_id` cannot be 0"),
            "slack" if has("update_message") => {
                let inherited = if has("app_token app_token_file") { None } else { text("global.slack_api_url") };
                let url = text("api_url").or(inherited);
                url.is_some_and(|url| url != SLACK_BOT_URL)
                    .then_some("`update_message` needs a bot's token, not a webhook")
            }
            _ => None,
        }
    }

    fn at<'n>(&'n self, node: &'n Node, path: &str) -> Option<&'n Node> {
        let (start, path) = path.strip_prefix("global.").map_or((Some(node), path), |rest| (self.global, rest));
        path.split('.').try_fold(start?, Node::get)
    }

    fn is_set(&self, node: &Node, path: &str) -> bool {
        match path.strip_suffix('?') {
            Some(may_be_empty) => self.at(node, may_be_empty).is_some(),
            None => self.at(node, path).is_some_and(is_set),
        }
    }

    fn value(&mut self, node: &Node, expected: Type, key: &'static str) {
        let is_text = |test: &dyn Fn(&str) -> bool| node.as_str().is_some_and(test);
        let scalar = ScalarType::of(node);
        let is_number = matches!(scalar, Some(ScalarType::Integer | ScalarType::Float));
        let (is_right, wanted) = match expected {
            Type::Text => (node.as_str().is_some(), "text; text that starts with `{` needs quotes"),
            Type::Flag => (flag(node).is_some(), "true or false, without quotes"),
            Type::Integer => (is_number, "a whole number, without quotes"),
            Type::Number => (is_number, "a number, without quotes"),
            Type::Duration => (is_text(&|text| text.parse::<Duration>().is_ok()), "a duration such as 5m"),
            Type::GoDuration => (is_text(&is_go_duration), "a duration such as 90s, in hours at most"),
            Type::Timeout => (is_number || is_text(&is_go_duration), "a duration such as 90s, in hours at most"),
            Type::Url => (is_text(&|text| is_url(text) || text == "<secret>"), "an http or https URL"),
            Type::UrlTemplate => (
                is_text(&|text| is_url(text) || text.contains("{{") || ["", "<secret>"].contains(&text)),
                "an http or https URL",
            ),
            Type::HostAndPort => (is_text(&is_host_and_port), "a host and a port, such as mail.example:587"),
            Type::WordOrNothing(_) if node.as_str() == Some("") => return,
            Type::Word(words) | Type::WordOrNothing(words) => {
                if !is_text(&|text| words.split(' ').any(|word| word == text)) {
                    self.yaml.error(node, format!("`{key}` must be one of: {words}"));
                }
                return;
            }
            Type::Anything => return,
            Type::MapOf(inner) => {
                for (_, value) in self.yaml.entries(node, "names and values").unwrap_or_default() {
                    if !value.is_null() {
                        self.value(value, *inner, key);
                    }
                }
                return;
            }
            Type::Texts => {
                (node.is_list() && node.items().iter().all(|item| item.as_str().is_some()), "a list of texts")
            }
            Type::TextMap => {
                self.yaml.text_pairs(Some(node));
                return;
            }
            Type::AnyMap => {
                self.yaml.entries(node, "names and values");
                return;
            }
            Type::SectionOrText(_) if node.as_str().is_some() => return,
            Type::Section(section) | Type::SectionOrText(section) => return self.section(node, section, key),
            Type::Sections(section) => {
                for item in self.yaml.list(Some(node)).iter().filter(|item| !item.is_null()) {
                    self.section(item, section, key);
                }
                return;
            }
        };
        if !is_right {
            let is_placeholder = node.as_str().is_some_and(|text| text.starts_with('$'));
            let hint = if is_placeholder {
                "; Alertmanager fills in no variables, so do that first, as envsubst does"
            } else {
                ""
            };
            self.yaml.error(node, format!("`{key}` must be {wanted}{hint}"));
        }
    }
}
