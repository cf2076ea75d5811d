//! The keys of the parts of an `alertmanager.yml` that have no bearing on who is notified, but must be right for it to
//! load. Lists of keys are separated by spaces.

#[derive(Clone, Copy)]
pub enum Type {
    Text,
    Flag,
    Integer,
    Number,
    /// A duration as Prometheus writes it: `1d`.
    Duration,
    /// A duration as Go writes it: `1.5h`.
    GoDuration,
    /// The same, or a number of nanoseconds.
    Timeout,
    /// A URL with the scheme `http` or `https`, and a host.
    Url,
    /// The same, or a template.
    UrlTemplate,
    HostAndPort,
    Word(&'static str),
    WordOrNothing(&'static str),
    Texts,
    TextMap,
    AnyMap,
    Anything,
    /// Names, each with a value of this type.
    MapOf(&'static Type),
    Section(&'static Section),
    Sections(&'static Section),
    /// A section, or text in short for it.
    SectionOrText(&'static Section),
}

pub struct Section {
    pub keys: &'static [(Type, &'static str)],
    /// Of each list, at most one key may be set.
    pub exclusive: &'static [&'static str],
    /// Some key of each list must be set. The prefix `global.` names a key of the global section, and the suffix `?`
    /// marks a key that may be empty.
    pub required: &'static [&'static str],
}

pub struct IntegrationKind {
    /// The integration's key in a receiver is this name followed by `_configs`.
    pub name: &'static str,
    pub sends_resolved: bool,
    pub section: Section,
}

use Type::{
    AnyMap, Flag, GoDuration, HostAndPort, Integer, MapOf, Number, Sections, Text, TextMap, Texts, Timeout, Url,
    UrlTemplate, Word, WordOrNothing,
};

const fn keys(keys: &'static [(Type, &'static str)]) -> Section {
    Section { keys, exclusive: &[], required: &[] }
}

const TLS: Section = Section {
    keys: &[
        (Text, "ca ca_file ca_ref cert cert_file cert_ref key key_file key_ref server_name"),
        (Flag, "insecure_skip_verify"),
        (Word("TLS10 TLS11 TLS12 TLS13"), "min_version max_version"),
    ],
    exclusive: &["ca ca_file ca_ref", "cert cert_file cert_ref", "key key_file key_ref"],
    required: &[],
};
const BASIC_AUTH: Section = Section {
    keys: &[(Text, "username username_file username_ref password password_file password_ref")],
    exclusive: &["username username_file username_ref", "password password_file password_ref"],
    required: &[],
};
const AUTHORIZATION: Section = Section {
    keys: &[(Text, "type credentials credentials_file credentials_ref")],
    exclusive: &["credentials credentials_file credentials_ref"],
    required: &[],
};
const OAUTH2: Section = Section {
    keys: &[
        (Text, "client_id client_secret client_secret_file client_secret_ref token_url proxy_url no_proxy"),
        (
            Text,
            "client_certificate_key client_certificate_key_file client_certificate_key_id client_certificate_key_ref",
        ),
        (Text, "grant_type signature_algorithm iss audience"),
        (Flag, "proxy_from_environment"),
        (Texts, "scopes"),
        (TextMap, "endpoint_params"),
        (AnyMap, "claims proxy_connect_header"),
        (Type::Section(&TLS), "tls_config"),
    ],
    exclusive: &["client_secret client_secret_file client_secret_ref"],
    required: &["client_id", "token_url"],
};
const HEADER: Section = keys(&[(Texts, "values secrets files")]);
const HTTP: Section = Section {
    keys: &[
        (Text, "bearer_token bearer_token_file proxy_url no_proxy"),
        (Flag, "enable_http2 follow_redirects proxy_from_environment"),
        (MapOf(&Texts), "proxy_connect_header"),
        (MapOf(&Type::Section(&HEADER)), "http_headers"),
        (Type::Section(&BASIC_AUTH), "basic_auth"),
        (Type::Section(&AUTHORIZATION), "authorization"),
        (Type::Section(&OAUTH2), "oauth2"),
        (Type::Section(&TLS), "tls_config"),
    ],
    exclusive: &["basic_auth authorization oauth2 bearer_token bearer_token_file", "proxy_url proxy_from_environment"],
    required: &[],
};
const HTTP_CONFIG: (Type, &str) = (Type::Section(&HTTP), "http_config");
const SEND_RESOLVED: (Type, &str) = (Flag, "send_resolved");

pub const GLOBAL: Section = Section {
    keys: &[
        (Type::Duration, "resolve_timeout"),
        (HostAndPort, "smtp_smarthost"),
        (Flag, "smtp_require_tls smtp_force_implicit_tls"),
        (Type::Section(&TLS), "smtp_tls_config"),
        (Text, "smtp_from smtp_hello smtp_auth_username smtp_auth_identity"),
        (Text, "smtp_auth_password smtp_auth_password_file smtp_auth_secret smtp_auth_secret_file"),
        (Text, "slack_api_url_file slack_app_token slack_app_token_file mattermost_webhook_url_file"),
        (Text, "victorops_api_key victorops_api_key_file opsgenie_api_key opsgenie_api_key_file"),
        (Text, "rocketchat_token rocketchat_token_file rocketchat_token_id rocketchat_token_id_file"),
        (
            Text,
            "wechat_api_secret wechat_api_secret_file wechat_api_corp_id telegram_bot_token telegram_bot_token_file",
        ),
        (Url, "jira_api_url slack_api_url slack_app_url victorops_api_url pagerduty_url opsgenie_api_url"),
        (Url, "rocketchat_api_url wechat_api_url telegram_api_url webex_api_url mattermost_webhook_url"),
        HTTP_CONFIG,
    ],
    exclusive: &[
        "smtp_auth_password smtp_auth_password_file",
        "smtp_auth_secret smtp_auth_secret_file",
        "slack_api_url slack_api_url_file",
        "slack_app_token slack_app_token_file",
        "victorops_api_key victorops_api_key_file",
        "opsgenie_api_key opsgenie_api_key_file",
        "rocketchat_token rocketchat_token_file",
        "rocketchat_token_id rocketchat_token_id_file",
        "wechat_api_secret wechat_api_secret_file",
        "telegram_bot_token telegram_bot_token_file",
        "mattermost_webhook_url mattermost_webhook_url_file",
    ],
    required: &[],
};

pub const TRACING: Section = Section {
    keys: &[
        (WordOrNothing("http grpc"), "client_type"),
        (WordOrNothing("gzip"), "compression"),
        (Text, "endpoint"),
        (Number, "sampling_fraction"),
        (Flag, "insecure"),
        (Type::Duration, "timeout"),
        (AnyMap, "headers http_headers"),
        (Type::Section(&TLS), "tls_config"),
    ],
    exclusive: &[],
    required: &["endpoint"],
};

const FIELD: Section =
    Section { keys: &[(Text, "title value"), (Flag, "short")], exclusive: &[], required: &["title", "value"] };
const ATTACHMENT_TEXTS: (Type, &str) = (
    Text,
    "fallback color pretext text author_name author_link author_icon title title_link thumb_url footer footer_icon \
     image_url",
);
const SLACK_CONFIRMATION: Section =
    Section { keys: &[(Text, "text title ok_text dismiss_text")], exclusive: &[], required: &["text"] };
const SLACK_ACTION: Section = Section {
    keys: &[(Text, "type text url style name value"), (Type::Section(&SLACK_CONFIRMATION), "confirm")],
    exclusive: &[],
    required: &["type", "text", "url name"],
};
const RESPONDER: Section =
    Section { keys: &[(Text, "id name username type")], exclusive: &[], required: &["id name username", "type"] };
const JIRA_TEXT: Section = keys(&[(Text, "template"), (Flag, "enable_update")]);
const WEBHOOK_URL: &[&str] = &["webhook_url webhook_url_file"];

const fn kind(name: &'static str, sends_resolved: bool, section: Section) -> IntegrationKind {
    IntegrationKind { name, sends_resolved, section }
}

#[rustfmt::skip]
pub const INTEGRATIONS: [IntegrationKind; 18] = [
    kind("discord", true, Section {
        keys: &[SEND_RESOLVED, HTTP_CONFIG, (Url, "webhook_url"),
            (Text, "webhook_url_file title message content username avatar_url")],
        exclusive: WEBHOOK_URL,
        required: WEBHOOK_URL,
    }),
    kind("email", false, Section {
        keys: &[SEND_RESOLVED, (HostAndPort, "smarthost"), (Flag, "require_tls force_implicit_tls"), (TextMap, "headers"),
            (Text, "to from hello html text auth_username auth_identity"),
            (Text, "auth_password auth_password_file auth_secret auth_secret_file"),
            (Type::Section(&TLS), "tls_config"),
            (Type::Section(&keys(&[(Flag, "enabled"), (Text, "thread_by_date")])), "threading")],
        exclusive: &[],
        required: &["to", "smarthost global.smtp_smarthost", "from global.smtp_from"],
    }),
    kind("incidentio", true, Section {
        keys: &[SEND_RESOLVED, HTTP_CONFIG, (Url, "url"), (Text, "url_file alert_source_token alert_source_token_file"),
            (Integer, "max_alerts"), (Timeout, "timeout")],
        exclusive: &["url url_file", "alert_source_token alert_source_token_file"],
        required: &["url url_file"],
    }),
    kind("jira", true, Section {
        keys: &[SEND_RESOLVED, HTTP_CONFIG, (Url, "api_url"), (Word("auto cloud datacenter"), "api_type"),
            (Text, "project priority issue_type resolve_transition reopen_transition wont_fix_resolution"),
            (Type::SectionOrText(&JIRA_TEXT), "summary description"), (Texts, "labels"),
            (Type::Duration, "reopen_duration"), (AnyMap, "fields")],
        exclusive: &[],
        required: &["project", "issue_type", "api_url global.jira_api_url"],
    }),
    kind("mattermost", true, Section {
        keys: &[SEND_RESOLVED, HTTP_CONFIG, ATTACHMENT_TEXTS, (Url, "webhook_url"), (Sections(&FIELD), "fields"),
            (Text, "webhook_url_file channel username icon_url icon_emoji type"),
            (Sections(&keys(&[ATTACHMENT_TEXTS, (Sections(&FIELD), "fields")])), "attachments"),
            (Type::Section(&keys(&[(Text, "card")])), "props"),
            (Type::Section(&keys(&[(Text, "priority"), (Flag, "requested_ack persistent_notifications")])), "priority")],
        exclusive: WEBHOOK_URL,
        required: &["webhook_url webhook_url_file global.mattermost_webhook_url global.mattermost_webhook_url_file"],
    }),
    kind("msteams", true, Section {
        keys: &[SEND_RESOLVED, HTTP_CONFIG, (Url, "webhook_url"), (Text, "webhook_url_file title summary text")],
        exclusive: WEBHOOK_URL,
        required: WEBHOOK_URL,
    }),
    kind("msteamsv2", true, Section {
        keys: &[SEND_RESOLVED, HTTP_CONFIG, (Url, "webhook_url"), (Text, "webhook_url_file title text")],
        exclusive: WEBHOOK_URL,
        required: WEBHOOK_URL,
    }),
    kind("opsgenie", true, Section {
        keys: &[SEND_RESOLVED, HTTP_CONFIG, (Url, "api_url"), (TextMap, "details"), (Flag, "update_alerts"),
            (Text, "api_key api_key_file message description source tags note priority entity actions"),
            (Sections(&RESPONDER), "responders")],
        exclusive: &["api_key api_key_file"],
        required: &["api_key api_key_file global.opsgenie_api_key global.opsgenie_api_key_file"],
    }),
    kind("pagerduty", true, Section {
        keys: &[SEND_RESOLVED, HTTP_CONFIG, (Url, "url"), (AnyMap, "details"), (Timeout, "timeout"),
            (Text, "routing_key routing_key_file service_key service_key_file"),
            (Text, "client client_url description severity source component group class"),
            (Sections(&keys(&[(Text, "src alt href")])), "images"), (Sections(&keys(&[(Text, "href text")])), "links")],
        exclusive: &["routing_key routing_key_file", "service_key service_key_file"],
        required: &["routing_key routing_key_file service_key service_key_file"],
    }),
    kind("pushover", true, Section {
        keys: &[SEND_RESOLVED, HTTP_CONFIG, (GoDuration, "retry expire ttl"), (Flag, "html monospace"),
            (Text, "user_key user_key_file token token_file title message url url_title device sound priority")],
        exclusive: &["user_key user_key_file", "token token_file", "html monospace"],
        required: &["user_key user_key_file", "token token_file"],
    }),
    kind("rocketchat", false, Section {
        keys: &[SEND_RESOLVED, HTTP_CONFIG, (Url, "api_url"), (Flag, "short_fields link_names"),
            (Text, "token token_file token_id token_id_file channel color emoji icon_url"),
            (Text, "text title title_link image_url thumb_url"),
            (Sections(&keys(&[(Text, "title value"), (Flag, "short")])), "fields"),
            (Sections(&keys(&[(Text, "type text url msg imageurl iswebview webviewheightratio"),
                (Flag, "msginchatwindow"), (Text, "msgprocessingtype")])), "actions")],
        exclusive: &["token token_file", "token_id token_id_file"],
        required: &["token? token_file global.rocketchat_token? global.rocketchat_token_file",
            "token_id? token_id_file global.rocketchat_token_id? global.rocketchat_token_id_file"],
    }),
    kind("slack", false, Section {
        keys: &[SEND_RESOLVED, HTTP_CONFIG, (Url, "api_url app_url"), (Flag, "link_names short_fields update_message"),
            (Text, "api_url_file app_token app_token_file channel username color title title_link pretext text"),
            (Text, "message_text footer fallback callback_id icon_emoji icon_url image_url thumb_url"),
            (Texts, "mrkdwn_in"), (Timeout, "timeout"), (Sections(&FIELD), "fields"),
            (Sections(&SLACK_ACTION), "actions")],
        exclusive: &["api_url api_url_file app_token app_token_file"],
        required: &["api_url api_url_file app_token app_token_file global.slack_api_url global.slack_api_url_file \
            global.slack_app_token global.slack_app_token_file"],
    }),
    kind("sns", true, Section {
        keys: &[SEND_RESOLVED, HTTP_CONFIG, (TextMap, "attributes"), (Flag, "use_aws_http_client"),
            (Text, "api_url topic_arn phone_number target_arn subject message"),
            (Type::Section(&keys(&[(Text, "region access_key secret_key profile role_arn external_id service_name"),
                (Flag, "use_fips_sts_endpoint")])), "sigv4")],
        exclusive: &["topic_arn phone_number target_arn"],
        required: &["topic_arn phone_number target_arn"],
    }),
    kind("telegram", true, Section {
        keys: &[SEND_RESOLVED, HTTP_CONFIG, (Url, "api_url"), (Text, "bot_token bot_token_file chat_id_file message"),
            (Integer, "chat_id message_thread_id"), (Flag, "disable_notifications"),
            (WordOrNothing("Markdown MarkdownV2 HTML"), "parse_mode")],
        exclusive: &["bot_token bot_token_file", "chat_id chat_id_file"],
        required: &["chat_id chat_id_file",
            "bot_token bot_token_file global.telegram_bot_token global.telegram_bot_token_file"],
    }),
    kind("victorops", true, Section {
        keys: &[SEND_RESOLVED, HTTP_CONFIG, (Url, "api_url"), (TextMap, "custom_fields"),
            (Text, "api_key api_key_file routing_key message_type entity_display_name state_message monitoring_tool")],
        exclusive: &["api_key api_key_file"],
        required: &["routing_key", "api_key api_key_file global.victorops_api_key global.victorops_api_key_file"],
    }),
    kind("webex", true, Section {
        keys: &[SEND_RESOLVED, HTTP_CONFIG, (Url, "api_url"), (Text, "room_id message")],
        exclusive: &[],
        required: &["room_id", "http_config.authorization?"],
    }),
    kind("webhook", true, Section {
        keys: &[SEND_RESOLVED, HTTP_CONFIG, (UrlTemplate, "url"), (Text, "url_file"), (Integer, "max_alerts"),
            (Timeout, "timeout"), (Type::Anything, "payload")],
        exclusive: &["url url_file"],
        required: &["url url_file"],
    }),
    kind("wechat", false, Section {
        keys: &[SEND_RESOLVED, HTTP_CONFIG, (Url, "api_url"), (WordOrNothing("text markdown"), "message_type"),
            (Text, "api_secret api_secret_file corp_id message agent_id to_user to_party to_tag")],
        exclusive: &["api_secret api_secret_file"],
        required: &["api_secret api_secret_file global.wechat_api_secret global.wechat_api_secret_file",
            "corp_id global.wechat_api_corp_id"],
    }),
];
