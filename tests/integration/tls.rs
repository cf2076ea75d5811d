//! TLS against a real Prometheus on loopback, with certificates that openssl makes as users do.

use crate::common::server::Server;
use crate::common::{Output, Sandbox};

/// Self-signed: `alone`, `stranger` and the authority `ca`. Signed by `ca`: `server` and `client`.
const MAKE_CERTIFICATES: &str = "set -e
    for name in alone stranger ca; do
        openssl req -x509 -newkey rsa:2048 -nodes -keyout $name.key -out $name.pem -subj /CN=$name \
            -addext subjectAltName=IP:127.0.0.1
    done
    sign() {
        name=$1; shift
        openssl ecparam -name prime256v1 -genkey -out $name.key
        openssl req -new -key $name.key -subj /CN=$name | openssl x509 -req -CA ca.pem -CAkey ca.key -out $name.pem $@
    }
    echo subjectAltName=IP:127.0.0.1 > names
    sign server -set_serial 1 -extfile names
    sign client -set_serial 2
    cat client.pem client.key > both.pem";

fn certificates() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.shell(MAKE_CERTIFICATES).exits(0);
    sandbox
}

fn prometheus(sandbox: &Sandbox, settings: &str) -> Server {
    std::fs::write(sandbox.path("web.yml"), format!("tls_server_config: {{{settings}}}")).unwrap();
    Server::prometheus_with_tls(sandbox, "web.yml")
}

fn query(sandbox: &Sandbox, url: &str, flags: &str) -> Output {
    sandbox.shell(&format!("burnlatch query 'absent(up)' --prometheus {url} {flags}"))
}

#[test]
#[ignore = "needs Prometheus and openssl"]
fn a_self_signed_server_works_only_once_it_is_trusted() {
    let sandbox = certificates();
    let server = prometheus(&sandbox, "cert_file: alone.pem, key_file: alone.key");
    query(&sandbox, &server.url, "--ca-file alone.pem").exits(0).says("true");
    query(&sandbox, &server.url, "").exits(1).says("its certificate is not trusted");
    query(&sandbox, &server.url, "--ca-file stranger.pem").exits(1).says("its certificate is not trusted");
    let by_name = server.url.replace("127.0.0.1", "localhost");
    query(&sandbox, &by_name, "--ca-file alone.pem").exits(1).says("not valid for name");
}

#[test]
#[ignore = "needs Prometheus and openssl"]
fn the_environment_names_authorities_and_the_flag_replaces_them() {
    let sandbox = certificates();
    let server = prometheus(&sandbox, "cert_file: server.pem, key_file: server.key, max_version: TLS12");
    let with = |variable: &str, flags: &str| {
        sandbox.shell(&format!("export {variable}; burnlatch query up --prometheus {} {flags}", server.url))
    };
    sandbox.shell("mkdir roots; cp ca.pem roots; openssl rehash roots").exits(0);
    with("SSL_CERT_FILE=ca.pem", "").exits(0);
    with("SSL_CERT_DIR=roots", "").exits(0);
    with("SSL_CERT_FILE=stranger.pem", "").exits(1).says("not trusted");
    with("SSL_CERT_FILE=ca.pem", "--ca-file stranger.pem").exits(1).says("not trusted");
    with("SSL_CERT_FILE=stranger.pem", "--ca-file ca.pem").exits(0);
    with("SSL_CERT_FILE=stranger.pem", "--ca-file server.pem").exits(0);
}

#[test]
#[ignore = "needs Prometheus and openssl"]
fn a_client_certificate_is_shown_to_a_server_that_asks() {
    let sandbox = certificates();
    let asks = "client_auth_type: RequireAndVerifyClientCert, client_ca_file: ca.pem";
    let server = prometheus(&sandbox, &format!("cert_file: server.pem, key_file: server.key, {asks}"));
    let with = |flags: &str| query(&sandbox, &server.url, &format!("--ca-file ca.pem {flags}"));
    with("--cert-file client.pem --key-file client.key").exits(0);
    with("--cert-file both.pem").exits(0);
    with("").exits(1).says("wants a client certificate");
    with("--cert-file stranger.pem --key-file stranger.key").exits(1).says("wants a client certificate");
    with("--cert-file server.pem --key-file client.key").exits(2).says("client.key does not belong to server.pem");
    // Some versions of openssl make `client.pem` in a form that only the server can check.
    assert_ne!(with("--cert-file client.pem --key-file server.key").says(" belong").code, 0);
}
