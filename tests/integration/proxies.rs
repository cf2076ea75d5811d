//! Fetching through a proxy. Which hosts are exempt is tested beside the rules, without sockets.
//!
//! The server is called `127.1`: a name to the proxy rules, and loopback to the system without any look-up. So
//! nothing can leave the machine, whichever way a request goes.
#![cfg(target_os = "linux")]

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::common::mock::{Mock, SAMPLES, reply};
use crate::common::{Output, Sandbox};

fn answering() -> Mock {
    Mock::start(vec![reply("200 OK", SAMPLES)])
}

/// With these proxy variables and no others.
fn query(variables: &str, url: &str) -> Output {
    let unset = "unset HTTP_PROXY HTTPS_PROXY NO_PROXY ALL_PROXY http_proxy https_proxy no_proxy all_proxy";
    Sandbox::new().shell(&format!("{unset}; export {variables}; burnlatch query x --at 1h --prometheus {url}"))
}

#[test]
fn plain_http_is_forwarded_without_a_tunnel() {
    let (server, proxy) = (answering(), answering());
    let host = format!("127.1:{}", server.port);
    query(&format!("http_proxy=me:p%40ss@127.0.0.1:{}", proxy.port), &format!("http://{host}/p")).exits(0).says("x");
    let request = &proxy.requests()[0];
    assert!(request.starts_with(&format!("get http://{host}/p/api/v1/query?query=x")), "{request}");
    let hosts: Vec<_> = request.lines().filter_map(|line| line.strip_prefix("host: ")).collect();
    assert_eq!(hosts, [host]);
    assert!(request.contains(&"proxy-authorization: Basic bWU6cEBzcw==".to_lowercase()), "{request}");
    assert!(server.requests().is_empty());
}

#[test]
fn https_asks_for_a_tunnel_and_shows_the_proxy_nothing_else() {
    let (server, proxy) = (answering(), Mock::start(vec![reply("403 Forbidden", "")]));
    let url = format!("https://127.1:{} --basic-auth a:b", server.port);
    let output = query(&format!("HTTPS_PROXY=http://me:s3cret@127.0.0.1:{}", proxy.port), &url).exits(1);
    assert!(!output.says(&format!("through the proxy {}", proxy.url())).says("403").stderr.contains("s3cret"));
    let request = &proxy.requests()[0];
    assert!(request.starts_with(&format!("connect 127.1:{} ", server.port)), "{request}");
    assert!(request.contains("\nproxy-authorization: ") && !request.contains("\nauthorization: "), "{request}");
}

/// Accepts a SOCKS5 client that asks for a host by its name, and returns the name.
fn socks_greeting(stream: &mut TcpStream) -> String {
    fn read(stream: &mut TcpStream, len: u8) -> Vec<u8> {
        let mut bytes = vec![0; len.into()];
        stream.read_exact(&mut bytes).unwrap();
        bytes
    }
    let methods = read(stream, 2)[1];
    read(stream, methods);
    stream.write_all(&[5, 0]).unwrap();
    let name_len = read(stream, 5)[4];
    let name = read(stream, name_len);
    let _port = read(stream, 2);
    stream.write_all(&[5, 0, 0, 1, 127, 0, 0, 1, 0, 0]).unwrap();
    format!("{} ", String::from_utf8_lossy(&name))
}

#[test]
fn a_socks_proxy_is_given_the_servers_name() {
    let (server, proxy) = (answering(), Mock::with_greeting(vec![reply("200 OK", SAMPLES)], socks_greeting));
    query(&format!("HTTP_PROXY=socks5://127.0.0.1:{}", proxy.port), &format!("http://127.1:{}", server.port)).exits(0);
    assert!(proxy.requests()[0].starts_with("127.1 get /api/v1/query?"), "{:?}", proxy.requests());
}

#[test]
fn loopback_exempt_hosts_and_other_schemes_go_direct() {
    let proxy = answering();
    let url = proxy.url();
    for (variables, host) in [
        (format!("HTTP_PROXY={url}"), "127.0.0.1"),
        (format!("HTTP_PROXY={url} NO_PROXY=127.1"), "127.1"),
        (format!("HTTPS_PROXY={url} ALL_PROXY={url}"), "127.1"),
    ] {
        let server = answering();
        query(&variables, &format!("http://{host}:{}", server.port)).exits(0);
        assert_eq!((server.requests().len(), proxy.requests().len()), (1, 0), "{variables}");
    }
}

#[test]
fn a_proxys_password_is_hidden_when_it_is_echoed() {
    let (server, proxy) = (answering(), Mock::start(vec![reply("407 Who", "wrong password s3cret")]));
    query(&format!("HTTP_PROXY=me:s3cret@127.0.0.1:{}", proxy.port), &format!("http://127.1:{}", server.port))
        .exits(1)
        .says("wrong password <redacted>");
}
