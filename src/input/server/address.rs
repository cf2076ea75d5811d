//! The URL of a server or of a proxy, taken apart.

use std::net::IpAddr;

use ureq::http::Uri;

pub struct Address {
    pub scheme: String,
    /// In lower case, and without the brackets of an IPv6 address.
    pub host: String,
    port: Option<u16>,
    /// The host and the port, as they were written.
    pub authority: String,
    /// Without a slash at its end.
    pub path: String,
    pub login: Option<Login>,
}

/// For basic authentication.
pub struct Login {
    pub user: String,
    pub password: String,
}

impl Login {
    /// From `user:password` or `user`.
    pub fn parse(text: &str) -> Self {
        let (user, password) = text.split_once(':').unwrap_or((text, ""));
        Self { user: user.to_owned(), password: password.to_owned() }
    }

    /// The value of an `Authorization` or `Proxy-Authorization` header.
    pub fn header_value(&self) -> String {
        use base64::Engine;
        let pair = format!("{}:{}", self.user, self.password);
        format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(pair))
    }
}

impl Address {
    pub fn parse(url: &str) -> Option<Self> {
        let uri: Uri = url.parse().ok()?;
        if uri.query().is_some() {
            return None;
        }
        let mut authority = uri.authority()?.as_str();
        let mut login = None;
        if let Some((encoded, rest)) = authority.rsplit_once('@') {
            let Login { user, password } = Login::parse(encoded);
            login = Some(Login { user: decoded(&user), password: decoded(&password) });
            authority = rest;
        }
        let host = uri.host().filter(|host| !host.is_empty())?;
        let port = match authority.strip_prefix(host)? {
            "" | ":" => None,
            _ => Some(uri.port_u16()?),
        };
        Some(Self {
            scheme: uri.scheme_str()?.to_ascii_lowercase(),
            host: host.trim_matches(['[', ']']).to_ascii_lowercase(),
            port,
            authority: authority.to_owned(),
            path: uri.path().trim_end_matches('/').to_owned(),
            login,
        })
    }

    pub fn is_https(&self) -> bool {
        self.scheme == "https"
    }

    pub fn port(&self) -> u16 {
        self.port.unwrap_or(match self.scheme.as_str() {
            "https" => 443,
            "socks5" | "socks5h" => 1080,
            _ => 80,
        })
    }

    /// The host, if it is written as an address.
    pub fn ip(&self) -> Option<IpAddr> {
        self.host.parse().ok().map(|ip: IpAddr| ip.to_canonical())
    }

    /// Without the login, so that it can be shown.
    pub fn origin(&self) -> String {
        format!("{}://{}", self.scheme, self.authority)
    }
}

fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}
