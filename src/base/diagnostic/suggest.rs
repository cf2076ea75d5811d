//! What a misspelt word was meant to be.

/// The candidate that `word` is most likely a slip for.
pub(crate) fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let most = |candidate: &str| word.len().max(candidate.len()).div_ceil(3);
    (candidates.into_iter())
        // No fewer edits than this can do, which spares most of a long list the comparison.
        .filter(|candidate| {
            !word.is_ascii() || !candidate.is_ascii() || letters_apart(&word, candidate) <= most(candidate)
        })
        .map(|candidate| (strsim::damerau_levenshtein(&word, &candidate.to_lowercase()), candidate))
        .filter(|(distance, candidate)| *distance <= most(candidate))
        .min()
        .map(|(_, candidate)| candidate)
}

/// How many letters of one ASCII word the other lacks, in any order and case.
fn letters_apart(one: &str, other: &str) -> usize {
    let mut surplus = [0_isize; 128];
    for (word, sign) in [(one, 1), (other, -1)] {
        for letter in word.bytes() {
            surplus[usize::from(letter.to_ascii_lowercase())] += sign;
        }
    }
    let lacking = |sign: isize| surplus.iter().map(|count| (count * sign).max(0).unsigned_abs()).sum::<usize>();
    lacking(1).max(lacking(-1))
}

pub(crate) fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    nearest(word, candidates).map(|candidate| format!("did you mean `{candidate}`?"))
}
