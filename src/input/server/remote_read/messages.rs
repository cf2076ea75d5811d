//! The messages of remote read. The field numbers are those of `prompb/remote.proto` and `prompb/types.proto`.

use prost::Message;
use prost::bytes::Bytes;

use crate::base::histogram::WireHistogram;
use crate::base::labels::{MatchOp, Matcher};
use crate::base::time::{Duration, Timestamp};

/// The encoding of a chunk of floats that every Prometheus since 2.0 can write.
pub const XOR: i32 = 1;

#[derive(Clone, Copy)]
pub enum ResponseType {
    Samples = 0,
    StreamedChunks = 1,
}

#[derive(Message)]
struct ReadRequest {
    #[prost(message, repeated, tag = "1")]
    queries: Vec<Query>,
    #[prost(int32, repeated, tag = "2")]
    accepted_response_types: Vec<i32>,
}

#[derive(Message)]
struct Query {
    #[prost(int64, tag = "1")]
    start: i64,
    #[prost(int64, tag = "2")]
    end: i64,
    #[prost(message, repeated, tag = "3")]
    matchers: Vec<LabelMatcher>,
}

#[derive(Message)]
struct LabelMatcher {
    #[prost(int32, tag = "1")]
    kind: i32,
    #[prost(string, tag = "2")]
    name: String,
    #[prost(string, tag = "3")]
    value: String,
}

#[derive(Message)]
pub struct Label {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

/// One frame of a streamed response.
#[derive(Message)]
pub struct ChunkedResponse {
    #[prost(message, repeated, tag = "1")]
    pub series: Vec<ChunkedSeries>,
}

#[derive(Message)]
pub struct ChunkedSeries {
    #[prost(message, repeated, tag = "1")]
    pub labels: Vec<Label>,
    #[prost(message, repeated, tag = "2")]
    pub chunks: Vec<Chunk>,
}

#[derive(Message)]
pub struct Chunk {
    #[prost(int32, tag = "3")]
    pub encoding: i32,
    #[prost(bytes = "bytes", tag = "4")]
    pub data: Bytes,
}

#[derive(Message)]
pub struct SamplesResponse {
    #[prost(message, repeated, tag = "1")]
    pub results: Vec<QueryResult>,
}

#[derive(Message)]
pub struct QueryResult {
    #[prost(message, repeated, tag = "1")]
    pub series: Vec<SampledSeries>,
}

#[derive(Message)]
pub struct SampledSeries {
    #[prost(message, repeated, tag = "1")]
    pub labels: Vec<Label>,
    #[prost(message, repeated, tag = "2")]
    pub samples: Vec<Sample>,
    #[prost(message, repeated, tag = "4")]
    pub histograms: Vec<WireHistogram>,
}

#[derive(Message)]
pub struct Sample {
    #[prost(double, tag = "1")]
    pub value: f64,
    #[prost(int64, tag = "2")]
    pub timestamp: i64,
}

/// The body of a request for the samples in `(after, through]`.
pub fn request(
    matchers: &[Matcher],
    after: Timestamp,
    through: Timestamp,
    wanted: ResponseType,
) -> snap::Result<Vec<u8>> {
    let on_wire = |matcher: &Matcher| LabelMatcher {
        kind: match matcher.op {
            MatchOp::Equal => 0,
            MatchOp::NotEqual => 1,
            MatchOp::Regex => 2,
            MatchOp::NotRegex => 3,
        },
        name: matcher.name.clone(),
        value: matcher.value.clone(),
    };
    let start = (after + Duration::MILLISECOND).millis();
    let query = Query { start, end: through.millis(), matchers: matchers.iter().map(on_wire).collect() };
    let request = ReadRequest { queries: vec![query], accepted_response_types: vec![wanted as i32] };
    snap::raw::Encoder::new().compress_vec(&request.encode_to_vec())
}
