//! Patterns in the names of files: braces, which stand for known names, and stars, which a folder must be searched for.

use alloc::{format, string::String, vec, vec::Vec};

use crate::{Result, ensure};

/// The most names that the braces of one pattern may stand for.
pub const MAX_EXPANSION: usize = 1 << 20;

/// What may stand for the `content` of a pair of braces, unless those are no pattern. A range may be cut off past the limit.
fn alternatives(content: &str) -> Option<Vec<String>> {
    if content.contains(',') {
        return Some(content.split(',').map(Into::into).collect());
    }
    let ends: [&str; 2] = content.split_once("..")?.into();
    let [first, last] = ends.map(|end| end.parse::<u64>().ok().filter(|_| !end.starts_with('+')));
    let (first, last) = (first?, last?);
    // As in a shell, a leading zero at either end gives all the numbers one width.
    let is_padded = ends.iter().any(|end| end.len() > 1 && end.starts_with('0'));
    let width = if is_padded { ends[0].len().max(ends[1].len()).min(255) } else { 0 };
    let number = |step: u64| if first <= last { first + step } else { first - step };
    Some((0..=first.abs_diff(last)).take(MAX_EXPANSION + 1).map(|step| format!("{:0width$}", number(step))).collect())
}

/// The names that `{000..123}` and `{a,b}` in `pattern` stand for, in that order. Other braces are kept.
pub fn expand_braces(pattern: &str) -> Result<Vec<String>> {
    let mut names = vec![String::new()];
    for stretch in pattern.split_inclusive('}') {
        let braced = stretch.strip_suffix('}').and_then(|open| open.rsplit_once('{'));
        let (before, choices) = braced
            .and_then(|(before, content)| Some((before, alternatives(content)?)))
            .unwrap_or((stretch, vec![String::new()]));
        ensure!(
            names.len().saturating_mul(choices.len()) <= MAX_EXPANSION,
            InvalidOption,
            "a pattern stands for more than the limit of {MAX_EXPANSION} files"
        );
        names =
            names.iter().flat_map(|name| choices.iter().map(move |choice| format!("{name}{before}{choice}"))).collect();
    }
    Ok(names)
}

/// `*` stands for any part of one name, and `**` for any number of folders. Neither matches a hidden name.
pub(super) struct Glob {
    pub pattern: String,
    /// The folders before the first star, with their last slash.
    pub top: String,
    /// The names after those.
    names: Vec<String>,
}

fn name_matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    let skip_to = |left: &'_ str, part: &str| left.find(part).map(|at| at + part.len());
    let found =
        between.and_then(|left| middle.split('*').try_fold(left, |left, part| Some(&left[skip_to(left, part)?..])));
    found.is_some() && !(start.is_empty() && name.starts_with('.'))
}

impl Glob {
    pub fn new(pattern: &str) -> Option<Self> {
        let (top, rest) = pattern.split_at(pattern[..pattern.find('*')?].rfind('/').map_or(0, |slash| slash + 1));
        let names = rest.split('/').filter(|name| !name.is_empty()).map(Into::into).collect();
        Some(Self { pattern: pattern.into(), top: top.into(), names })
    }

    /// For each count of the pattern's names, whether the relative `path` matches so many.
    fn progress(&self, path: &str) -> Vec<bool> {
        let pass_double_stars = |mut reached: Vec<bool>| {
            (0..self.names.len()).for_each(|at| reached[at + 1] |= reached[at] && self.names[at] == "**");
            reached
        };
        let mut reached = pass_double_stars((0..=self.names.len()).map(|count| count == 0).collect());
        for name in path.split_terminator('/') {
            let mut next = vec![false; reached.len()];
            for (at, pattern) in
                self.names.iter().enumerate().filter(|(at, pattern)| reached[*at] && name_matches(pattern, name))
            {
                next[at + usize::from(pattern != "**")] = true;
            }
            reached = pass_double_stars(next);
        }
        reached
    }

    pub fn matches(&self, path: &str) -> bool {
        self.progress(path)[self.names.len()]
    }

    pub fn may_match_below(&self, folder: &str) -> bool {
        self.progress(folder)[..self.names.len()].contains(&true)
    }
}
