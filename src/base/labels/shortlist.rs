//! Spares comparing each of many label sets with each of many others.

use std::borrow::Borrow;
use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Finds the few items whose labels may agree with some others. An item that lacks a label agrees with any value of it.
pub struct Shortlist<Text> {
    count: usize,
    by_name: FxHashMap<Text, Column<Text>>,
}

/// The places of the items, by their value of one label.
#[derive(Default)]
struct Column<Text> {
    by_value: FxHashMap<Text, Vec<usize>>,
    lacking: Vec<usize>,
    /// The items before this place have been filed.
    next: usize,
}

impl<Text: Borrow<str> + Default + Eq + Hash> Shortlist<Text> {
    pub fn of<'a, Pairs: Iterator<Item = (&'a str, &'a str)>>(items: impl Iterator<Item = Pairs>) -> Self
    where
        Text: From<&'a str>,
    {
        let mut by_name = FxHashMap::<_, Column<Text>>::default();
        let mut count = 0;
        for pairs in items {
            for (name, value) in pairs {
                let column = by_name.entry(Text::from(name)).or_default();
                column.lacking.extend(column.next..count);
                column.by_value.entry(Text::from(value)).or_default().push(count);
                column.next = count + 1;
            }
            count += 1;
        }
        for column in by_name.values_mut() {
            column.lacking.extend(column.next..count);
        }
        Self { count, by_name }
    }

    /// The places, in order, of every item that agrees with these pairs. Some may disagree, as only one pair is used.
    pub fn agreeing<'p>(&self, pairs: impl Iterator<Item = (&'p str, &'p str)>) -> Vec<usize> {
        let lists = pairs.filter_map(|(name, value)| {
            let column = self.by_name.get(name)?;
            Some([column.by_value.get(value).map_or(&[][..], Vec::as_slice), &column.lacking])
        });
        let Some(shortest) = lists.min_by_key(|[equal, lacking]| equal.len() + lacking.len()) else {
            return (0..self.count).collect();
        };
        let mut places = shortest.concat();
        places.sort_unstable();
        places
    }
}
