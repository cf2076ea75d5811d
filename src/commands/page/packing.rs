//! Compresses what a page holds. Each curve is packed by itself, so that only those in view need unpacking.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::run::engine::Curve;

/// Alerts share conditions, and quiet instances are alike, so equal curves are kept once.
#[derive(Default)]
pub struct Curves<'a> {
    distinct: Vec<&'a [u8]>,
    places: FxHashMap<&'a [u8], usize>,
}

impl<'a> Curves<'a> {
    /// Returns its place among the packed ones.
    pub fn add(&mut self, curve: &'a Curve) -> usize {
        *self.places.entry(curve.bytes()).or_insert_with(|| {
            self.distinct.push(curve.bytes());
            self.distinct.len() - 1
        })
    }

    pub fn packed(self) -> std::io::Result<Vec<String>> {
        self.distinct.par_iter().map(|bytes| packed(bytes)).collect()
    }
}

/// Deflated, and then in Base64, which cannot end the element that holds it.
pub fn packed(bytes: &[u8]) -> std::io::Result<String> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    Ok(STANDARD.encode(encoder.finish()?))
}
