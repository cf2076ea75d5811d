//! The values of a series' samples.

use std::ops::Deref;
use std::sync::Arc;

/// Reads as a slice. Most series of a cluster never change, and those with one value and length share it.
#[derive(Clone, Debug)]
pub enum Values {
    Own(Vec<f64>),
    Shared(Arc<[f64]>),
}

impl Values {
    #[inline]
    pub fn to_mut(&mut self) -> &mut Vec<f64> {
        match self {
            Self::Own(values) => values,
            Self::Shared(shared) => {
                *self = Self::Own(shared.to_vec());
                self.to_mut()
            }
        }
    }
}

impl From<Vec<f64>> for Values {
    fn from(values: Vec<f64>) -> Self {
        Self::Own(values)
    }
}

impl Default for Values {
    fn default() -> Self {
        Self::Own(Vec::new())
    }
}

impl Deref for Values {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        match self {
            Self::Own(values) => values,
            Self::Shared(values) => values,
        }
    }
}

impl<'a> IntoIterator for &'a Values {
    type Item = &'a f64;
    type IntoIter = std::slice::Iter<'a, f64>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
