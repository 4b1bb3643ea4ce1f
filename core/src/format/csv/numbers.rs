//! Numbers as people write them.

/// The mark before a number's fraction. The other one may set off thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Decimal {
    Point,
    Comma,
}

crate::definition::choice!(Decimal { Point: ".", Comma: "," });

/// What a cell means with a decimal point, and with a decimal comma.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub values: [Option<f64>; 2],
    /// False for a number as programs write it, which has no mark but a decimal point.
    pub is_formatted: bool,
}

impl Reading {
    pub fn plain(values: [Option<f64>; 2]) -> Self {
        Self { values, is_formatted: false }
    }

    #[inline]
    pub fn of(cell: &str) -> Self {
        match cell.parse::<f64>() {
            Ok(number) if number.is_nan() => Self::plain([None; 2]),
            Ok(number) => Self::plain([
                Some(number),
                match cell.bytes().rposition(|byte| byte == b'.') {
                    None => Some(number),
                    Some(point) => (point + 4 == cell.len()).then(|| spelt(cell, Decimal::Comma)).flatten(),
                },
            ]),
            Err(_) => Self { values: [spelt(cell, Decimal::Point), spelt(cell, Decimal::Comma)], is_formatted: true },
        }
    }

    pub fn with(self, decimal: Decimal) -> Option<f64> {
        self.values[decimal as usize]
    }
}

/// A number that may have its thousands set off, and a typographic minus.
fn spelt(cell: &str, decimal: Decimal) -> Option<f64> {
    let (mark, other) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let unsigned = cell.strip_prefix(['-', '+', '\u{2212}']).unwrap_or(cell);
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == mark) {
        return None;
    }
    let (whole, fraction) = unsigned.split_once(mark).map_or((unsigned, None), |(whole, rest)| (whole, Some(rest)));
    let mut plain = heapless::String::<64>::new();
    if let Some(separator) =
        whole.chars().find(|&found| [other, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'].contains(&found))
    {
        let last = whole.matches(separator).count();
        for (at, group) in whole.split(separator).enumerate() {
            // In India, groups before the last have two digits.
            let least = if at == 0 { 1 } else { 2 + usize::from(at == last) };
            let fits = (least..=3).contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_digit());
            plain.push_str(group).ok().filter(|()| fits && !whole.starts_with('0'))?;
        }
    } else {
        plain.push_str(whole).ok()?;
    }
    if let Some(fraction) = fraction {
        plain.push('.').and_then(|()| plain.push_str(fraction)).ok()?;
    }
    let number: f64 = plain.parse().ok()?;
    Some(if cell.starts_with(['-', '\u{2212}']) { -number } else { number })
}
