//! A scan's coded data, which can be read from any bit.

use alloc::{vec, vec::Vec};

use crate::{
    error::try_vec,
    simd::{self, Vector, Vectorised},
};

/// Zeros after the data, so that a read near its end finds all its bytes.
const PADDING_BYTES: usize = 16;
/// The bits that one read is sure to give.
const READ_BITS: u32 = 57;

/// A place in the data. It counts down as the data is read.
pub(super) type Cursor = u32;

/// The data without its stuffed bytes and markers. The bytes are held in reverse, so that a little-endian load gives the bits in
/// their order: WebAssembly has no instruction that swaps bytes.
pub(super) struct Bits {
    pub reversed: Vec<u8>,
    /// Where each restart interval starts, and then where the last one ends.
    pub bounds: Vec<Cursor>,
}

impl Bits {
    /// `None` unless the image ends after the scan, and the restart markers are in their order.
    pub fn new(mut scan: &[u8]) -> Option<Self> {
        u32::try_from(scan.len().checked_add(3 * PADDING_BYTES)?).ok()?.checked_mul(8)?;
        let (mut data, mut bounds) = (try_vec(scan.len() + 3 * PADDING_BYTES).ok()?, vec![0]);
        loop {
            let (plain, rest) = scan.split_at(memchr::memchr(0xff, scan)?);
            data.extend_from_slice(plain);
            scan = rest.get(2..)?;
            match rest[1] {
                0 => data.push(0xff),
                0xff => scan = &rest[1..],
                0xd9 => break,
                restart if restart == 0xd0 + ((bounds.len() - 1) % 8) as u8 => {
                    bounds.try_reserve(2).ok()?;
                    bounds.push(data.len() as u32);
                }
                _ => return None,
            }
        }
        bounds.push(data.len() as u32);
        data.resize((data.len() + PADDING_BYTES).next_multiple_of(32), 0);
        simd::run_widest(Reverse(&mut data));
        bounds.iter_mut().for_each(|bound| *bound = 8 * (data.len() as u32 - *bound) - READ_BITS);
        Some(Self { reversed: data, bounds })
    }
}

/// Reverses a multiple of 32 bytes. In WebAssembly, `slice::reverse` goes byte by byte.
struct Reverse<'a>(&'a mut [u8]);

impl Vectorised for Reverse<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let (front, back) = self.0.split_at_mut(self.0.len() / 2);
        for (first, last) in front.as_chunks_mut().0.iter_mut().zip(back.as_chunks_mut().0.iter_mut().rev()) {
            (*first, *last) =
                (V::filled::<[u8; 16]>(*last).reversed8().half(0), V::filled::<[u8; 16]>(*first).reversed8().half(0));
        }
    }
}

/// The bits from `at` on, from the highest down. Outside the data they are zeros.
#[inline(always)]
pub(super) fn read(reversed: &[u8], at: Cursor) -> u64 {
    let start = (at / 8) as usize;
    match reversed.get(start..start + 8) {
        Some(bytes) => u64::from_le_bytes(bytemuck::pod_read_unaligned(bytes)) << (!at % 8),
        None => {
            core::hint::cold_path();
            0
        }
    }
}
