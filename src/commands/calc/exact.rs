//! Numbers that are never rounded.

use num_traits::Zero;

pub type Exact = num_rational::BigRational;

pub fn whole(number: u64) -> Exact {
    Exact::from_integer(number.into())
}

/// `None` if the divisor is zero.
pub fn ratio(dividend: &Exact, divisor: &Exact) -> Option<Exact> {
    if divisor.is_zero() { None } else { Some(dividend / divisor) }
}

/// How far `a` exceeds `b`, if at all.
pub fn excess(a: &Exact, b: &Exact) -> Exact {
    (a - b).max(Exact::zero())
}
