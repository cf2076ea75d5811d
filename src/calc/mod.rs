//! The sums that go beside a replay, in exact rational arithmetic. Rates are per second and times in seconds.

pub mod budget;
pub mod queue;
pub mod retry;

use num_traits::Zero;

pub type Exact = num_rational::BigRational;

pub fn whole(number: u64) -> Exact {
    Exact::from_integer(number.into())
}

/// `None` if the divisor is zero.
pub fn ratio(dividend: &Exact, divisor: &Exact) -> Option<Exact> {
    (!divisor.is_zero()).then(|| dividend / divisor)
}

/// How far `a` exceeds `b`, if at all.
pub fn excess(a: &Exact, b: &Exact) -> Exact {
    (a - b).max(Exact::zero())
}
