//! A real server on loopback, which ends with the test.

use std::process::{Child, Command, Stdio};

use super::Sandbox;

pub struct Server {
    process: Child,
    pub url: String,
}

impl Server {
    /// A Prometheus that serves the blocks in the sandbox's `data` folder.
    pub fn prometheus(sandbox: &Sandbox, flags: &[&str]) -> Self {
        std::fs::write(sandbox.path("empty.yml"), "").unwrap();
        let usual = ["--config.file=empty.yml", "--storage.tsdb.path=data", "--storage.tsdb.retention.time=100y"];
        Self::start(sandbox, "prometheus", "--web.listen-address", &[&usual, flags].concat())
    }

    /// An empty VictoriaMetrics.
    pub fn victoria(sandbox: &Sandbox) -> Self {
        Self::start(sandbox, "victoria-metrics", "-httpListenAddr", &["-storageDataPath=vm", "-retentionPeriod=100y"])
    }

    fn start(sandbox: &Sandbox, program: &str, listen_flag: &str, flags: &[&str]) -> Self {
        let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = Command::new(program);
        command.current_dir(sandbox.path("")).arg(format!("{listen_flag}={address}")).args(flags);
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let server = Self { process: command.spawn().unwrap(), url: format!("http://{address}") };
        server.wait_for("/api/v1/query?query=vector(1)", "success");
        server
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
