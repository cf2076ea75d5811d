//! Pairs expectations with results, where one result may satisfy several expectations.

struct Pairing<F> {
    fits: F,
    /// For each result, the expectation that has it.
    owners: Vec<Option<usize>>,
}

/// For each of so many results, the expectation that it is paired with. As many are paired as can be.
pub fn pair(expectations: usize, results: usize, fits: impl Fn(usize, usize) -> bool) -> Vec<Option<usize>> {
    let mut pairing = Pairing { fits, owners: vec![None; results] };
    for expectation in 0..expectations {
        pairing.find_result(expectation, &mut vec![false; results]);
    }
    pairing.owners
}

impl<F: Fn(usize, usize) -> bool> Pairing<F> {
    /// Takes a free result, or one whose owner can make do with another.
    fn find_result(&mut self, expectation: usize, tried: &mut [bool]) -> bool {
        let free = (0..tried.len()).find(|it| self.owners[*it].is_none() && (self.fits)(expectation, *it));
        if let Some(result) = free {
            self.owners[result] = Some(expectation);
            return true;
        }
        for result in 0..tried.len() {
            if let Some(owner) = self.owners[result]
                && !tried[result]
                && (self.fits)(expectation, result)
            {
                tried[result] = true;
                if self.find_result(owner, tried) {
                    self.owners[result] = Some(expectation);
                    return true;
                }
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::pair;

    #[test]
    fn a_loose_expectation_gives_way_to_a_strict_one() {
        assert_eq!(pair(2, 3, |expectation, result| expectation == 0 || result == 0), [Some(1), Some(0), None]);
        assert_eq!(pair(2, 2, |_, result| result == 0), [Some(0), None]);
    }
}
