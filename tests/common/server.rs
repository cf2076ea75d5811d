//! A real server on loopback, which ends with the test.

use std::net::{SocketAddr, TcpStream};
use std::process::{Child, Command, Stdio};

use super::Sandbox;

const LOG: &str = "server.log";

pub struct Server {
    process: Child,
    pub url: String,
}

impl Server {
    /// A Prometheus that serves the blocks in the sandbox's `data` folder.
    pub fn prometheus(sandbox: &Sandbox, flags: &[&str]) -> Self {
        Self::spawn_prometheus(sandbox, flags).once_ready()
    }

    /// The same, behind the TLS settings in the file `web_config`.
    pub fn prometheus_with_tls(sandbox: &Sandbox, web_config: &str) -> Self {
        let mut server = Self::spawn_prometheus(sandbox, &["--web.config.file", web_config]);
        server.url = server.url.replace("http:", "https:");
        for _ in 0..600 {
            std::thread::sleep(std::time::Duration::from_millis(100));
            if sandbox.read(LOG).contains("ready to receive web requests") {
                return server;
            }
        }
        panic!("Prometheus never became ready:\n{}", sandbox.read(LOG))
    }

    /// A Prometheus with the sandbox's `prometheus.yml`, which can be told to reload and to quit.
    pub fn living_prometheus(sandbox: &Sandbox, flags: &[&str]) -> Self {
        let usual = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", "--web.enable-lifecycle"];
        let listen_flag = |address| format!("--web.listen-address={address}");
        Self::spawn(sandbox, "prometheus", listen_flag, &[&usual, flags].concat()).once_ready()
    }

    pub fn reload(&self) {
        ureq::post(format!("{}/-/reload", self.url)).send_empty().unwrap();
    }

    pub fn quit(mut self) {
        ureq::post(format!("{}/-/quit", self.url)).send_empty().unwrap();
        self.process.wait().unwrap();
    }

    /// An empty VictoriaMetrics.
    pub fn victoria(sandbox: &Sandbox) -> Self {
        Self::victoria_with(sandbox, &[])
    }

    pub fn victoria_with(sandbox: &Sandbox, flags: &[&str]) -> Self {
        let usual = ["-storageDataPath=vm", "-retentionPeriod=100y"];
        Self::spawn(
            sandbox,
            "victoria-metrics",
            |address| format!("-httpListenAddr={address}"),
            &[&usual, flags].concat(),
        )
        .once_ready()
    }

    /// An Alertmanager with the sandbox's `alertmanager.yml`, and no cluster.
    pub fn alertmanager(sandbox: &Sandbox) -> Self {
        let flags = ["--config.file=alertmanager.yml", "--storage.path=data", "--cluster.listen-address="];
        let listen_flag = |address| format!("--web.listen-address={address}");
        let server = Self::spawn(sandbox, "prometheus-alertmanager", listen_flag, &flags);
        server.wait_for("/-/ready", "OK");
        server
    }

    /// It listens on loopback only.
    pub fn chromedriver(sandbox: &Sandbox) -> Self {
        let server = Self::spawn(sandbox, "chromedriver", |address| format!("--port={}", address.port()), &[]);
        server.wait_for("/status", "ready");
        server
    }

    /// A headless Firefox that resolves no names, and a connection to its Marionette port.
    pub fn firefox(sandbox: &Sandbox) -> (Self, TcpStream) {
        std::fs::create_dir_all(sandbox.path("firefox")).unwrap();
        let settings = r#"user_pref("marionette.port", 0); user_pref("network.dns.disabled", true);"#;
        std::fs::write(sandbox.path("firefox/user.js"), settings).unwrap();
        let mut command = Command::new("firefox-esr");
        command.args(["--headless", "--offline", "--marionette", "--profile"]).arg(sandbox.path("firefox"));
        command.env("HOME", sandbox.path("")).stdout(Stdio::null()).stderr(Stdio::null());
        let server = Self { process: command.spawn().unwrap(), url: String::new() };
        for _ in 0..1200 {
            std::thread::sleep(std::time::Duration::from_millis(100));
            let port = std::fs::read_to_string(sandbox.path("firefox/MarionetteActivePort")).unwrap_or_default();
            if let Ok(port) = port.trim().parse::<u16>() {
                return (server, TcpStream::connect(("127.0.0.1", port)).unwrap());
            }
        }
        panic!("Firefox never opened its port")
    }

    fn spawn_prometheus(sandbox: &Sandbox, flags: &[&str]) -> Self {
        std::fs::write(sandbox.path("empty.yml"), "").unwrap();
        let usual = ["--config.file=empty.yml", "--storage.tsdb.path=data", "--storage.tsdb.retention.time=100y"];
        Self::spawn(
            sandbox,
            "prometheus",
            |address| format!("--web.listen-address={address}"),
            &[&usual, flags].concat(),
        )
    }

    fn spawn(sandbox: &Sandbox, program: &str, listen_flag: fn(SocketAddr) -> String, flags: &[&str]) -> Self {
        let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = Command::new(program);
        command.current_dir(sandbox.path("")).arg(listen_flag(address)).args(flags);
        command.stdout(Stdio::null()).stderr(std::fs::File::create(sandbox.path(LOG)).unwrap());
        Self { process: command.spawn().unwrap(), url: format!("http://{address}") }
    }

    fn once_ready(self) -> Self {
        self.wait_for("/api/v1/query?query=vector(1)", "success");
        self
    }

    /// The first answer to `path` that has `text`.
    pub fn wait_for(&self, path: &str, text: &str) -> String {
        for _ in 0..600 {
            std::thread::sleep(std::time::Duration::from_millis(100));
            let Ok(mut response) = ureq::get(format!("{}{path}", self.url)).call() else { continue };
            let Ok(body) = response.body_mut().read_to_string() else { continue };
            if body.contains(text) {
                return body;
            }
        }
        panic!("{path} never answered with {text}")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
