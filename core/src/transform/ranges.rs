//! Checks of the options that several random steps have.

use crate::{Result, ensure, error};

/// Refuses a `step`'s option `p` unless it is a chance.
pub(super) fn check_chance(step: &str, p: f64) -> Result<()> {
    ensure!((0.0..=1.0).contains(&p), InvalidOption, "{step}'s p: expected a chance from 0 to 1, got {p}");
    Ok(())
}

/// Refuses the option `name` of `step` unless it is a range of positive numbers.
pub(super) fn check_positive(step: &str, name: &str, [least, most]: [f64; 2]) -> Result<()> {
    ensure!(
        0.0 < least && least <= most && most.is_finite(),
        InvalidOption,
        "{step}'s {name} takes two positive numbers in rising order, not [{least}, {most}]"
    );
    Ok(())
}

/// The range that the option `name` of `step` gives: one number for as far to either side of 0, or the least and the most.
pub(super) fn around_zero(step: &str, name: &str, given: &[f64]) -> Result<[f64; 2]> {
    let range = if let &[stray] = given { Some([-stray, stray]) } else { given.try_into().ok() };
    let range = range.filter(|[least, most]| least <= most && (most - least).is_finite());
    range.ok_or_else(|| error!(InvalidOption, "{step}'s {name}: expected a distance, or [least, most], got {given:?}"))
}
