//! Which of a dataset's files are looked at when it is opened, to learn what they are all like.

pub(super) const MOST_PROBED: usize = 7;

/// The numbers of a few of `count` files, evenly spread.
pub(super) fn to_probe(count: usize) -> impl Iterator<Item = usize> {
    let probed = count.min(MOST_PROBED);
    (0..probed).map(move |at| (at as u64 * count as u64 / probed as u64) as usize)
}
