//! Two layers that ureq lacks: TLS with a verifier of our own, and plain HTTP through a proxy without a tunnel.

use std::fmt;
use std::io::{Read, Write};
use std::sync::Arc;

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use ureq::Error;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout, Transport, TransportAdapter,
};

/// Wraps the connections to `https` URLs.
#[derive(Debug)]
pub struct Tls(pub Arc<ClientConfig>);

impl<In: Transport> Connector<In> for Tls {
    type Out = Either<In, Encrypted>;

    fn connect(&self, details: &ConnectionDetails<'_>, below: Option<In>) -> Result<Option<Self::Out>, Error> {
        let Some(below) = below else { return Ok(None) };
        if !details.needs_tls() {
            return Ok(Some(Either::A(below)));
        }
        let host = details.uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let name = ServerName::try_from(host.to_owned()).map_err(|error| Error::BadUri(error.to_string()))?;
        let session = ClientConnection::new(self.0.clone(), name).map_err(|error| Error::Other(error.into()))?;
        // The handshake runs with the first write, under that write's timeout.
        let stream = StreamOwned::new(session, TransportAdapter::new(below.boxed(), details.current_time.clone()));
        let buffers = LazyBuffers::new(details.config.input_buffer_size(), details.config.output_buffer_size());
        Ok(Some(Either::B(Encrypted { stream, buffers })))
    }
}

pub struct Encrypted {
    stream: StreamOwned<ClientConnection, TransportAdapter>,
    buffers: LazyBuffers,
}

impl fmt::Debug for Encrypted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Encrypted").field(&self.stream.sock.inner()).finish()
    }
}

impl Transport for Encrypted {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.stream.sock.set_timeout(timeout);
        Ok(self.stream.write_all(&self.buffers.output()[..amount])?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.stream.sock.set_timeout(timeout);
        let received = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(received);
        Ok(received > 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.sock.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}

/// Puts a server's origin before the path of each request, which asks a proxy to forward it. ureq would ask for a
/// tunnel, which proxies commonly allow only to port 443.
#[derive(Debug)]
pub struct Forward {
    pub origin: String,
}

impl<In: Transport> Connector<In> for Forward {
    type Out = Forwarded<In>;

    fn connect(&self, details: &ConnectionDetails<'_>, below: Option<In>) -> Result<Option<Self::Out>, Error> {
        let Some(below) = below else { return Ok(None) };
        let proxy = TransportAdapter::new(below, details.current_time.clone());
        Ok(Some(Forwarded { proxy, origin: self.origin.clone() }))
    }
}

pub struct Forwarded<In: Transport> {
    proxy: TransportAdapter<In>,
    origin: String,
}

impl<In: Transport> fmt::Debug for Forwarded<In> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Forwarded").field(&self.proxy.inner()).finish()
    }
}

impl<In: Transport> Transport for Forwarded<In> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.proxy.get_mut().buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let mut output = self.buffers().output()[..amount].to_vec();
        // Headers are written in whole lines, and a body in Snappy's format cannot start like a request line.
        if let Some(start) = ["GET /", "POST /"].into_iter().find(|start| output.starts_with(start.as_bytes())) {
            let path = start.len() - 1;
            output.splice(path..path, self.origin.bytes());
        }
        self.proxy.set_timeout(timeout);
        Ok(self.proxy.write_all(&output)?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.proxy.get_mut().await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.proxy.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        self.proxy.inner().is_tls()
    }
}
