//! Which proxy leads to a server. The rules are Go's, since users have set their variables for Prometheus's tools.

use std::net::IpAddr;

use ipnet::IpNet;

use super::address::Address;
use crate::base::diagnostic::InputError;

/// `None` to connect directly. `environment` gives the value of a variable.
pub fn proxy_for(
    server: &Address,
    environment: impl Fn(&str) -> Option<String>,
) -> Result<Option<Address>, InputError> {
    let variable = |name: &str| {
        let set = |name: &str| environment(name).filter(|value| !value.is_empty());
        set(name).or_else(|| set(&name.to_ascii_lowercase()))
    };
    let name = if server.is_https() { "HTTPS_PROXY" } else { "HTTP_PROXY" };
    let Some(url) = variable(name) else { return Ok(None) };
    let exemptions = variable("NO_PROXY").unwrap_or_default().to_ascii_lowercase();
    if is_loopback(server) || exemptions.split(',').any(|entry| exempts(entry.trim(), server)) {
        return Ok(None);
    }
    let url = if url.contains("://") { url } else { format!("http://{url}") };
    match Address::parse(&url) {
        Some(proxy) if matches!(proxy.scheme.as_str(), "http" | "https" | "socks5" | "socks5h") => Ok(Some(proxy)),
        // The value is not shown, because it may hold a password.
        _ => Err(InputError::new(format!("{name} must look like http://host:3128, https://host or socks5://host"))),
    }
}

fn is_loopback(server: &Address) -> bool {
    server.host == "localhost" || server.ip().is_some_and(|ip| ip.is_loopback())
}

/// Whether one entry of `NO_PROXY` covers the server. No name is resolved to find out.
fn exempts(entry: &str, server: &Address) -> bool {
    if entry == "*" {
        return true;
    }
    if let Ok(network) = entry.parse::<IpNet>() {
        return server.ip().is_some_and(|ip| network.contains(&ip));
    }
    let (host, port) = split_port(entry);
    if host.is_empty() || (!port.is_empty() && port != server.port().to_string()) {
        return false;
    }
    if let Some(ip) = server.ip() {
        return host.parse().is_ok_and(|listed: IpAddr| listed.to_canonical() == ip);
    }
    match host.strip_prefix("*.").or(host.strip_prefix('.')) {
        Some(domain) => is_below(&server.host, domain),
        None => server.host == host || is_below(&server.host, host),
    }
}

/// The port is empty if there is none.
fn split_port(entry: &str) -> (&str, &str) {
    if let Some(parts) = entry.strip_prefix('[').and_then(|rest| rest.split_once("]:")) {
        return parts;
    }
    match entry.split_once(':') {
        Some((host, port)) if !port.contains(':') => (host, port),
        _ => (entry, ""),
    }
}

fn is_below(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::{Address, proxy_for};

    fn chosen(url: &str, variables: &[(&str, &str)]) -> Result<Option<String>, String> {
        let environment = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
        let proxy = proxy_for(&Address::parse(url).unwrap(), environment).map_err(|error| error.to_string())?;
        Ok(proxy.map(|proxy| proxy.origin()))
    }

    #[test]
    fn the_servers_scheme_picks_the_variable() {
        let both = [("HTTP_PROXY", "plain.test:1"), ("https_proxy", "https://secure.test")];
        assert_eq!(chosen("http://a.test", &both), Ok(Some("http://plain.test:1".to_owned())));
        assert_eq!(chosen("https://a.test", &both), Ok(Some("https://secure.test".to_owned())));
        assert_eq!(chosen("https://a.test", &both[..1]), Ok(None));
        assert_eq!(chosen("http://a.test", &both[1..]), Ok(None));
        assert_eq!(chosen("http://a.test", &[("ALL_PROXY", "p.test")]), Ok(None));
    }

    #[test]
    fn upper_case_wins_unless_it_is_empty() {
        for (upper, expected) in [("upper.test", "http://upper.test"), ("", "http://lower.test")] {
            let variables = [("HTTP_PROXY", upper), ("http_proxy", "lower.test")];
            assert_eq!(chosen("http://a.test", &variables), Ok(Some(expected.to_owned())));
        }
    }

    #[test]
    fn loopback_is_never_proxied() {
        for host in ["localhost:9090", "127.0.0.1", "127.8.9.1:1", "[::1]:9090", "[::ffff:127.0.0.1]"] {
            assert_eq!(chosen(&format!("http://{host}"), &[("HTTP_PROXY", "p.test")]), Ok(None), "{host}");
        }
    }

    #[test]
    fn no_proxy_exempts_what_it_does_in_go() {
        for (list, url, is_exempt) in [
            ("*", "http://a.test", true),
            ("b.test, A.test ,", "http://a.TEST", true),
            ("a.test", "http://x.y.a.test", true),
            ("a.test", "http://xa.test", false),
            (".a.test", "http://x.a.test", true),
            (".a.test", "http://a.test", false),
            ("*.a.test", "http://x.a.test", true),
            ("*.a.test", "http://a.test", false),
            ("a.*", "http://a.test", false),
            ("a.test:9090", "http://a.test:9090", true),
            ("a.test:9090", "http://a.test", false),
            ("a.test:443", "https://a.test", true),
            (":80", "http://a.test", false),
            ("", "http://a.test.", false),
            ("192.0.2.1", "http://192.0.2.1:9090", true),
            ("192.0.2.1:80", "http://192.0.2.1:9090", false),
            ("2.1", "http://192.0.2.1", false),
            ("192.0.2.9/24", "http://192.0.2.1", true),
            ("192.0.2.0/25", "http://192.0.2.200", false),
            ("0.0.0.0/0", "http://a.test", false),
            ("2001:db8::/32", "http://[2001:db8::1]", true),
            ("2001:db8:0::1", "http://[2001:db8::1]:9090", true),
            ("[2001:db8::1]:9090", "http://[2001:db8::1]:9090", true),
            ("[2001:db8::1]:9090", "http://[2001:db8::1]", false),
        ] {
            let variables = [("HTTP_PROXY", "p.test"), ("HTTPS_PROXY", "p.test"), ("no_proxy", list)];
            assert_eq!(chosen(url, &variables).unwrap().is_none(), is_exempt, "{list} for {url}");
        }
    }

    #[test]
    fn a_bad_proxy_is_an_error_only_where_it_would_be_used() {
        for bad in ["ftp://me:s3cret@p.test", "me:s3cret@p.test:port", "http://"] {
            let error = chosen("http://a.test", &[("HTTP_PROXY", bad)]).unwrap_err();
            assert!(error.starts_with("HTTP_PROXY must look like") && !error.contains("s3cret"), "{error}");
            assert_eq!(chosen("http://localhost", &[("HTTP_PROXY", bad)]), Ok(None));
        }
    }
}
