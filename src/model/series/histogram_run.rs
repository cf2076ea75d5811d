//! One word of the expanding notation that is about histograms: `{{count:1}}`, `{{count:1}}x5`, `{{count:1}}+{{count:2}}x5`.

use crate::base::histogram::Histogram;

#[derive(Clone, Debug)]
pub struct HistogramRun {
    first: Histogram,
    change: Change,
    pub len: usize,
}

#[derive(Clone, Debug)]
enum Change {
    None,
    Plus(Histogram),
    Minus(Histogram),
}

impl HistogramRun {
    pub fn parse(word: &str) -> Result<Self, String> {
        let (first, rest) = Histogram::from_notation(word)?;
        let (change, rest) = match rest.split_at_checked(1) {
            Some((sign @ ("+" | "-"), after_sign)) => {
                let (increment, rest) = Histogram::from_notation(after_sign)?;
                check_increment(&first, &increment)?;
                (if sign == "+" { Change::Plus(increment) } else { Change::Minus(increment) }, rest)
            }
            Some(_) | None => (Change::None, rest),
        };
        let repeats = match rest.strip_prefix('x') {
            Some(digits) => digits.parse::<u64>().ok(),
            None if rest.is_empty() && matches!(change, Change::None) => Some(0),
            None => None,
        };
        let repeats =
            repeats.ok_or("write `{{…}}`, `{{…}}x10` or `{{…}}+{{…}}x10`, with a space before the next value")?;
        Ok(Self { first, change, len: repeats.min(1 << 48) as usize + 1 })
    }

    /// The histograms, as an endless sequence. `len` says how many belong to the run.
    pub fn histograms(&self) -> impl Iterator<Item = Histogram> {
        std::iter::successors(Some(self.first.clone()), |latest| match &self.change {
            Change::None => Some(latest.clone()),
            Change::Plus(increment) => Some(latest.plus(increment).ok()?.histogram),
            Change::Minus(increment) => Some(latest.minus(increment).ok()?.histogram),
        })
    }

    /// About how many floats take as much memory as one of its samples.
    pub fn size_of_one(&self) -> usize {
        let buckets = self.histograms().nth(1).map_or(0, |second| second.listed_buckets());
        size_of::<Histogram>() / size_of::<f64>() + buckets
    }
}

fn check_increment(first: &Histogram, increment: &Histogram) -> Result<(), String> {
    let (own, added) = (first.schema(), increment.schema());
    if own.is_custom() != added.is_custom() {
        return Err("one of these histograms has custom buckets, and the other exponential ones".to_owned());
    }
    if added.number() < own.number() {
        return Err(format!("the step needs `schema:{}` or a higher one, as the first histogram has", own.number()));
    }
    Ok(())
}
