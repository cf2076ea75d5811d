//! How long work tells its caller what it is doing.

/// Follows one activity, which ends when the meter is dropped.
pub trait Meter: Sync {
    /// The share of the work that is done, from 0 to 1.
    fn share(&self, _share: f64) {}

    /// Called in place of `share`, for a read whose length is not known.
    fn bytes(&self, _read: u64) {}

    /// Called in place of `share`, for a search whose length is not known.
    fn count(&self, _tried: usize) {}

    /// The file or the rule that the activity is busy with now.
    fn subject(&self, _subject: &str) {}
}

/// Makes a meter for an activity, such as "reading". The default one shows nothing.
#[derive(Clone, Copy, Debug)]
pub struct Progress(pub fn(&'static str) -> Box<dyn Meter>);

struct Silent;

impl Meter for Silent {}

impl Default for Progress {
    fn default() -> Self {
        Self(|_| Box::new(Silent))
    }
}

impl Progress {
    pub fn start(self, activity: &'static str) -> Box<dyn Meter> {
        self.0(activity)
    }
}
