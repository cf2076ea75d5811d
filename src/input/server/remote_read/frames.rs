//! The frames of a streamed response: a length, a checksum and a message each.

use std::io::{BufRead, Read};

use prost::Message;
use prost::bytes::Bytes;

use super::messages::ChunkedResponse;
use crate::input::server::client::MAX_BODY_BYTES;
use crate::input::server::refusal::Refusal;

fn broken(error: std::io::Error) -> Refusal {
    Refusal::of_connection(error.into())
}

/// A server that fails in the middle of a stream writes its error after the last frame, as plain text.
pub fn damaged() -> Refusal {
    Refusal::Passing("the answer to a remote read is damaged or cut short".to_owned(), None)
}

/// `None` at the end of the stream.
pub fn next_frame(stream: &mut impl BufRead) -> Result<Option<ChunkedResponse>, Refusal> {
    const LONGEST_VARINT: usize = 10;
    let mut length = Vec::new();
    for byte in stream.by_ref().bytes().take(LONGEST_VARINT) {
        let byte = byte.map_err(broken)?;
        length.push(byte);
        if byte < 0x80 {
            break;
        }
    }
    if length.is_empty() {
        return Ok(None);
    }
    let length = prost::decode_length_delimiter(&length[..]).map_err(|_| damaged())?;
    if length as u64 > MAX_BODY_BYTES {
        return Err(damaged());
    }
    let mut checksum = [0; 4];
    let mut message = vec![0; length];
    stream.read_exact(&mut checksum).and_then(|()| stream.read_exact(&mut message)).map_err(broken)?;
    if crc32c::crc32c(&message) != u32::from_be_bytes(checksum) {
        return Err(damaged());
    }
    ChunkedResponse::decode(Bytes::from(message)).map(Some).map_err(|_| damaged())
}
