//! Reads one selector, as chunks where we know their encoding and else as samples.

use std::io::BufReader;

use prost::Message;
use rustc_hash::FxHashSet;
use ureq::Body;

use super::external::{ExternalLabels, Share};
use super::frames::{damaged, next_frame};
use super::messages::{self, Label, ResponseType, SampledSeries, SamplesResponse, XOR};
use crate::base::diagnostic::InputError;
use crate::base::labels::{Interner, Labels, METRIC_NAME, Matcher, UP};
use crate::base::period::Period;
use crate::base::time::{Duration, Timestamp};
use crate::input::server::client::{ATTEMPTS, Client, FEW_ATTEMPTS, MAX_BODY_BYTES};
use crate::input::server::refusal::Refusal;
use crate::input::server::slice::Slice;
use crate::input::server::xor_chunk::{self, Floats};
use crate::model::series::{ReadSamples, STALE, is_stale};
use crate::model::server::ServerFacts;
use crate::syntax::promql::Selector;

const STREAMED: &str = "application/x-streamed-protobuf";
const BUFFER_LEN: usize = 1 << 17;

/// Takes what is read. A series may come in several parts, and after a retry a part may come twice.
pub trait Receiver {
    fn wants(&self, labels: &Labels) -> bool;
    fn take_floats(&self, labels: Labels, times: &[Timestamp], values: &[f64]);
    fn take_samples(&self, labels: Labels, samples: ReadSamples);
    /// The series has histograms at these times, and they have to be fetched in another way.
    fn take_incomplete(&self, labels: Labels, times: Vec<Timestamp>);
}

pub struct RemoteRead<'a> {
    server: &'a Client,
    external: ExternalLabels,
}

/// The reading of one share of a selector.
struct Reading<'a> {
    server: &'a Client,
    share: Share,
    receiver: &'a dyn Receiver,
    strings: Interner,
    /// The series with a chunk that we cannot decode.
    undecoded: FxHashSet<Labels>,
}

fn ask(
    server: &Client,
    request: snap::Result<Vec<u8>>,
    attempts: u32,
    read: impl FnMut(Body) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    server.remote_read(&request.map_err(|error| Refusal::Final(error.to_string()))?, attempts, read)
}

impl<'a> RemoteRead<'a> {
    /// `None` if the server does not stream chunks, or does not say which labels it adds to them.
    pub fn if_offered(server: &'a Client, facts: &ServerFacts, span: Period) -> Option<Self> {
        let external = facts.external_labels.as_ref()?;
        let (epoch, up) = (Timestamp::EPOCH, Matcher::equal(METRIC_NAME, UP));
        let trial = messages::request(&[up], epoch, epoch + Duration::MILLISECOND, ResponseType::StreamedChunks);
        let mut is_streamed = false;
        let judge = |body: Body| {
            is_streamed = body.mime_type() == Some(STREAMED);
            Ok(())
        };
        ask(server, trial, FEW_ATTEMPTS, judge).ok()?;
        is_streamed.then(|| ExternalLabels::of(server, external, span))?.map(|external| Self { server, external })
    }

    /// `slice` is for `selector`.
    pub fn read(&self, selector: &Selector, slice: Slice<'_>, receiver: &dyn Receiver) -> Result<(), InputError> {
        let server = self.server;
        for share in self.external.shares(selector) {
            let mut reading =
                Reading { server, share, receiver, strings: Interner::default(), undecoded: FxHashSet::default() };
            slice.halving(server, &mut |slice| reading.chunks(slice))?;
            if !reading.undecoded.is_empty() {
                // The server builds such an answer whole, so it is asked for a part at a time.
                for part in slice.in_parts() {
                    part.halving(server, &mut |slice| reading.samples(slice))?;
                }
            }
        }
        Ok(())
    }
}

impl Reading<'_> {
    fn labels(&mut self, sent: &[Label]) -> Labels {
        let is_own = |label: &&Label| self.share.added.get(&label.name) != Some(&label.value);
        let pairs: Vec<_> = sent.iter().filter(is_own).map(|label| (&label.name, &label.value)).collect();
        Labels::interned(&pairs, &mut self.strings)
    }

    fn chunks(&mut self, Slice { after, through, .. }: Slice<'_>) -> Result<(), Refusal> {
        let request = messages::request(&self.share.matchers, after, through, ResponseType::StreamedChunks);
        let mut floats = Floats::default();
        ask(self.server, request, ATTEMPTS, |body| {
            let mut stream = BufReader::with_capacity(BUFFER_LEN, body.into_reader());
            while let Some(frame) = next_frame(&mut stream)? {
                for series in frame.series {
                    let labels = self.labels(&series.labels);
                    if !self.receiver.wants(&labels) {
                        continue;
                    }
                    if series.chunks.iter().any(|chunk| chunk.encoding != XOR) {
                        self.undecoded.insert(labels);
                        continue;
                    }
                    floats.times.clear();
                    floats.values.clear();
                    for chunk in &series.chunks {
                        xor_chunk::decode(&chunk.data, &mut floats).ok_or_else(damaged)?;
                    }
                    // The first and the last chunk may reach beyond what was asked for.
                    let first = floats.times.iter().take_while(|time| **time <= after).count();
                    let beyond = floats.times[first..].iter().rev().take_while(|time| **time > through).count();
                    let within = first..floats.times.len() - beyond;
                    if !within.is_empty() {
                        self.receiver.take_floats(labels, &floats.times[within.clone()], &floats.values[within]);
                    }
                }
            }
            Ok(())
        })
    }

    fn samples(&mut self, Slice { after, through, .. }: Slice<'_>) -> Result<(), Refusal> {
        let request = messages::request(&self.share.matchers, after, through, ResponseType::Samples);
        ask(self.server, request, ATTEMPTS, |body| {
            let packed = body.into_with_config().limit(MAX_BODY_BYTES).read_to_vec().map_err(Refusal::of_connection)?;
            let message = snap::raw::Decoder::new().decompress_vec(&packed).map_err(|_| damaged())?;
            let response = SamplesResponse::decode(&message[..]).map_err(|_| damaged())?;
            for series in response.results.into_iter().flat_map(|result| result.series) {
                let labels = self.labels(&series.labels);
                if self.undecoded.contains(&labels) {
                    let unknown = || Refusal::Final(format!("{labels} has a histogram of a kind that is not known"));
                    let samples = samples_of(&series).ok_or_else(unknown)?;
                    let incomplete = series.histograms.iter().filter(|it| it.lacks_bounds() && !is_stale(it.sum));
                    let times: Vec<_> = incomplete.map(|it| Timestamp::from_millis(it.timestamp)).collect();
                    if !times.is_empty() {
                        self.receiver.take_incomplete(labels.clone(), times);
                    }
                    self.receiver.take_samples(labels, samples);
                }
            }
            Ok(())
        })
    }
}

fn samples_of(series: &SampledSeries) -> Option<ReadSamples> {
    let mut samples = ReadSamples::default();
    samples.floats.extend(series.samples.iter().map(|it| (Timestamp::from_millis(it.timestamp), it.value)));
    for histogram in &series.histograms {
        let time = Timestamp::from_millis(histogram.timestamp);
        if is_stale(histogram.sum) {
            samples.floats.push((time, STALE));
        } else if !histogram.lacks_bounds() {
            samples.histograms.push((time, histogram.decoded()?.into()));
        }
    }
    Some(samples)
}
