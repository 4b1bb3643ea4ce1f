//! Reads just enough of a Vorbis setup header to learn how it codes its channels. See section 4.2.4 of the specification.

/// A packet's bits, from the lowest of each byte. A method gives `None` past the end.
struct Bits<'a> {
    bytes: &'a [u8],
    at: u64,
}

impl Bits<'_> {
    fn read(&mut self, count: u32) -> Option<u64> {
        (0..count).try_fold(0, |number, place| {
            let bit = self.bytes.get(usize::try_from(self.at / 8).ok()?)? >> (self.at % 8) & 1;
            self.at += 1;
            Some(number | u64::from(bit) << place)
        })
    }

    fn skip(&mut self, count: u64) -> Option<()> {
        self.at = self.at.checked_add(count)?;
        Some(())
    }
}

fn skip_codebook(bits: &mut Bits<'_>) -> Option<()> {
    bits.skip(24)?;
    let (dimensions, entries, is_ordered) = (bits.read(16)?, bits.read(24)?, bits.read(1)? == 1);
    if is_ordered {
        bits.skip(5)?;
        let mut left = entries;
        while left > 0 {
            left = left.checked_sub(bits.read(left.ilog2() + 1)?)?;
        }
    } else {
        let is_sparse = bits.read(1)? == 1;
        for _ in 0..entries {
            if !is_sparse || bits.read(1)? == 1 {
                bits.skip(5)?;
            }
        }
    }
    let fits = |side: &u64| side.checked_pow(dimensions as u32).is_some_and(|count| count <= entries);
    let values = match bits.read(4)? {
        0 => return Some(()),
        1 => (1..=entries).take_while(fits).count() as u64,
        _ => entries * dimensions,
    };
    bits.skip(32 + 32)?;
    let value_bits = bits.read(4)? + 1;
    bits.skip(1 + values * value_bits)
}

fn skip_floor(bits: &mut Bits<'_>) -> Option<()> {
    if bits.read(16)? == 0 {
        bits.skip(8 + 16 + 16 + 6 + 8)?;
        let books = bits.read(4)? + 1;
        return bits.skip(8 * books);
    }
    let (mut uses, mut points) = ([0; 16], 0);
    for _ in 0..bits.read(5)? {
        uses[bits.read(4)? as usize] += 1;
    }
    let classes = uses.iter().rposition(|&count| count > 0).map_or(0, |last| last + 1);
    for count in &uses[..classes] {
        points += count * (bits.read(3)? + 1);
        let subclasses = bits.read(2)?;
        bits.skip(8 * (u64::from(subclasses > 0) + (1 << subclasses)))?;
    }
    bits.skip(2)?;
    let range_bits = bits.read(4)?;
    bits.skip(points * range_bits)
}

/// Whether every residue is of type 2, which codes all channels as one vector. It is `None` if `packet` is damaged.
pub(super) fn interleaves_channels(packet: &[u8]) -> Option<bool> {
    let bits = &mut Bits { bytes: packet.strip_prefix(b"\x05vorbis")?, at: 0 };
    (0..=bits.read(8)?).try_for_each(|_| skip_codebook(bits))?;
    let placeholders = bits.read(6)? + 1;
    bits.skip(16 * placeholders)?;
    (0..=bits.read(6)?).try_for_each(|_| skip_floor(bits))?;
    for _ in 0..=bits.read(6)? {
        if bits.read(16)? != 2 {
            return Some(false);
        }
        bits.skip(3 * 24)?;
        let (classes, mut books) = (bits.read(6)? + 1, 0);
        bits.skip(8)?;
        for _ in 0..classes {
            books += bits.read(3)?.count_ones();
            if bits.read(1)? == 1 {
                books += bits.read(5)?.count_ones();
            }
        }
        bits.skip(8 * u64::from(books))?;
    }
    Some(true)
}
