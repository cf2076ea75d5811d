//! The way to a server: direct, through a tunnel, or forwarded by a proxy.

use std::sync::Arc;
use std::time::Duration;

use rustls::ClientConfig;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{ConnectProxyConnector, Connector, SocksConnector, TcpConnector};
use ureq::{Agent, Proxy, ProxyProtocol};

use super::address::Address;
use super::transport::{Forward, Tls};
use crate::base::diagnostic::InputError;

pub struct Route {
    pub agent: Agent,
    /// Where to send requests: to the server, or to the proxy that forwards them.
    pub origin: String,
    /// The names and values of the headers that a forwarding proxy needs.
    pub headers: Vec<(&'static str, String)>,
}

impl Route {
    pub fn new(
        server: &Address,
        proxy: Option<&Address>,
        tls: ClientConfig,
        timeout: Duration,
    ) -> Result<Self, InputError> {
        // A redirect could carry the headers to another host.
        let config = Agent::config_builder().http_status_as_error(false).max_redirects(0).timeout_global(Some(timeout));
        // A host that cannot be reached must not pass for a slow query.
        let config = config.timeout_connect(Some(timeout / 2));
        let connector = SocksConnector::default()
            .chain(ConnectProxyConnector::default())
            .chain(TcpConnector::default())
            .chain(Tls(Arc::new(tls)));

        if let Some(proxy) = proxy
            && !server.is_https()
            && protocol(proxy) != ProxyProtocol::Socks5h
        {
            let connector = connector.chain(Forward { origin: server.origin() });
            let agent = Agent::with_parts(config.proxy(None).build(), connector, DefaultResolver::default());
            let mut headers = vec![("host", server.authority.clone())];
            if let Some(login) = &proxy.login {
                headers.push(("proxy-authorization", login.header_value()));
            }
            return Ok(Self { agent, origin: proxy.origin(), headers });
        }
        let config = config.proxy(proxy.map(tunnel).transpose()?).build();
        let agent = Agent::with_parts(config, connector, DefaultResolver::default());
        Ok(Self { agent, origin: server.origin(), headers: Vec::new() })
    }
}

fn protocol(proxy: &Address) -> ProxyProtocol {
    match proxy.scheme.as_str() {
        "http" => ProxyProtocol::Http,
        "https" => ProxyProtocol::Https,
        // As in Go, the proxy resolves the server's name under either spelling of SOCKS5.
        _ => ProxyProtocol::Socks5h,
    }
}

fn tunnel(proxy: &Address) -> Result<Proxy, InputError> {
    let host = if proxy.host.contains(':') { format!("[{}]", proxy.host) } else { proxy.host.clone() };
    let mut builder = Proxy::builder(protocol(proxy)).host(&host).port(proxy.port());
    if let Some(login) = &proxy.login {
        builder = builder.username(&login.user).password(&login.password);
    }
    builder.build().map_err(|error| InputError::new(format!("cannot use the proxy {}: {error}", proxy.origin())))
}
