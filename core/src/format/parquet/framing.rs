//! Checks the lengths and counts that frame a page's values. The `parquet` crate trusts some of those, and panics where they lie.

use core::mem;

use parquet::{
    basic::{Encoding, Type},
    column::page::Page,
    schema::types::ColumnDescriptor,
};

use super::pages::joined;
use crate::{Result, ensure, error};

/// The most values in a page of lists or of delta-encoded strings, or in a dictionary.
const MAX_PAGE_VALUES: u32 = 1 << 24;
/// The length of a string that no page can hold.
const IMPOSSIBLE_LENGTH: [u8; 4] = i32::MAX.to_le_bytes();

/// What is left of a page. Each call gives `None` where the page ends too soon.
struct Rest<'a>(&'a [u8]);

impl<'a> Rest<'a> {
    fn take(&mut self, len: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(len).ok()?)
    }

    /// Passes over bytes that come after their length.
    fn skip_counted(&mut self) -> Option<()> {
        let (len, rest) = self.0.split_first_chunk()?;
        self.0 = rest.get(u32::from_le_bytes(*len) as usize..)?;
        Some(())
    }

    /// An unsigned LEB128.
    fn number(&mut self) -> Option<u64> {
        let len = 1 + self.0.iter().take(10).position(|byte| byte & 0x80 == 0)?;
        Some(self.take(len as u64)?.iter().rfold(0, |number, byte| (number << 7) | u64::from(byte & 0x7f)))
    }

    /// Passes over the levels of a page of version 1, which has `count` of them, each up to `most`.
    fn skip_levels(&mut self, encoding: Encoding, most: i16, count: u32) -> Option<()> {
        match encoding {
            _ if most == 0 => Some(()),
            Encoding::RLE => self.skip_counted(),
            _ => self.take((u64::from(count) * u64::from(most.ilog2() + 1)).div_ceil(8)).map(drop),
        }
    }

    /// The header of delta-encoded numbers: how many there are, how many miniblocks make a block, and the numbers in each.
    fn delta_header(&mut self, most_count: u32) -> Option<[u64; 3]> {
        let [block, miniblocks, count, _first] = [self.number()?, self.number()?, self.number()?, self.number()?];
        let is_sound =
            count <= u64::from(most_count) && block <= u64::from(MAX_PAGE_VALUES) && (1..=block).contains(&miniblocks);
        is_sound.then(|| [count, miniblocks, block / miniblocks])
    }

    /// Passes over delta-encoded numbers, and gives their count.
    fn skip_deltas(&mut self, most_count: u32) -> Option<u64> {
        let [count, miniblocks, each] = self.delta_header(most_count)?;
        // The first number is in the header.
        let mut left = count.saturating_sub(1);
        while left > 0 {
            let _least_delta = self.number()?;
            for &bits in self.take(miniblocks)?.iter().take(left.div_ceil(each) as usize) {
                self.take(u64::from(bits) * each / 8)?;
                left = left.saturating_sub(each);
            }
        }
        Some(count)
    }
}

/// Refuses a decompressed page of `column` that the crate cannot safely be given.
pub(super) fn check(page: &mut Page, column: &ColumnDescriptor) -> Result<()> {
    let (count, len) = (page.num_values(), page.buffer().len());
    let is_limited = column.max_rep_level() > 0
        || page.is_dictionary_page()
        || matches!(page.encoding(), Encoding::DELTA_LENGTH_BYTE_ARRAY | Encoding::DELTA_BYTE_ARRAY);
    ensure!(
        count <= MAX_PAGE_VALUES || !is_limited,
        Format,
        "a page claims {count} values, which is over the limit of {MAX_PAGE_VALUES}"
    );
    ensure!(
        !page.is_dictionary_page() || count as usize <= len,
        Format,
        "a dictionary of {len} bytes claims {count} values"
    );
    let misfit = || error!(Format, "it is damaged (the lengths within a page do not fit its {len} bytes)");
    let whole = page.buffer().clone();
    let mut rest = Rest(&whole);
    let (bytes, encoding) = match page {
        Page::DictionaryPage { buf, .. } => (buf, &mut Encoding::PLAIN),
        Page::DataPage { buf, encoding, rep_level_encoding, def_level_encoding, .. } => {
            rest.skip_levels(*rep_level_encoding, column.max_rep_level(), count).ok_or_else(misfit)?;
            rest.skip_levels(*def_level_encoding, column.max_def_level(), count).ok_or_else(misfit)?;
            (buf, encoding)
        }
        Page::DataPageV2 { buf, encoding, def_levels_byte_len, rep_levels_byte_len, .. } => {
            rest.take(u64::from(*def_levels_byte_len) + u64::from(*rep_levels_byte_len)).ok_or_else(misfit)?;
            (buf, encoding)
        }
    };
    let values_start = len - rest.0.len();
    match *encoding {
        Encoding::PLAIN if column.physical_type() == Type::BYTE_ARRAY => {
            // Only the levels tell how many strings there should be. If they ask for one more, the crate meets this length.
            while rest.skip_counted().is_some() {}
            *bytes = joined(&mem::take(bytes)[..len - rest.0.len()], &IMPOSSIBLE_LENGTH)?;
        }
        // The crate takes it for granted that there is a first number.
        Encoding::DELTA_BINARY_PACKED if rest.delta_header(count).ok_or_else(misfit)?[0] == 0 => {
            bytes.truncate(values_start);
            *encoding = Encoding::PLAIN;
        }
        Encoding::DELTA_LENGTH_BYTE_ARRAY => _ = rest.skip_deltas(count).ok_or_else(misfit)?,
        Encoding::DELTA_BYTE_ARRAY => {
            let prefixes = rest.skip_deltas(count);
            prefixes.filter(|_| rest.skip_deltas(count) == prefixes).ok_or_else(misfit)?;
        }
        _ => {}
    }
    Ok(())
}
