//! Randomness as a pure function of where it is used.
//!
//! Every constant and operation here decides the batches that a seed gives, so none of it may change.

/// A 64-bit hash of a sequence of numbers. It names a random stream, or fingerprints a dataset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(u64);

/// What a random stream is for. Streams with different purposes are unrelated.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Order = 1,
    Sample = 2,
    Chunk = 3,
    Window = 4,
    Split = 5,
    Deal = 6,
    Pass = 7,
    Batch = 8,
}

const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// A bijection in which each input bit reaches every output bit (Stafford's constants).
fn mix(x: u64) -> u64 {
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

impl Key {
    /// The hash of no numbers.
    pub const EMPTY: Self = Self(GOLDEN_RATIO);

    pub(crate) fn new(purpose: Purpose, seed: u64, epoch: u64) -> Self {
        Self::EMPTY.with(purpose as u64).with(seed).with(epoch)
    }

    /// With a stage's index, it names that stage's stream for the sample at global `position`.
    pub fn of_sample(seed: u64, epoch: u64, position: u64) -> Self {
        Self::new(Purpose::Sample, seed, epoch).with(position)
    }

    /// The hash of this sequence followed by `number`.
    pub fn with(self, number: u64) -> Self {
        Self(mix(self.0.wrapping_add(mix(number.wrapping_add(GOLDEN_RATIO)))))
    }

    /// The hash of this sequence followed by a list and its length.
    pub fn with_all(self, numbers: impl IntoIterator<Item = u64>) -> Self {
        let (key, count) = numbers.into_iter().fold((self, 0), |(key, count), number| (key.with(number), count + 1));
        key.with(count)
    }

    /// The key that has these [`bits`](Self::bits).
    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// The hash itself.
    pub fn bits(self) -> u64 {
        self.0
    }

    /// The hash as a float in [0, 1).
    pub fn fraction(self) -> f64 {
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }
}

/// The generator that a stage draws from, for one sample or chunk.
#[derive(Clone, Debug)]
pub struct Random {
    key: Key,
    draws: u64,
}

impl Random {
    /// The stream that `key` names.
    pub fn new(key: Key) -> Self {
        Self { key, draws: 0 }
    }

    /// The name of the stream.
    pub fn key(&self) -> Key {
        self.key
    }

    /// The stream of the stage `stage_index`, for the sample at global `position`.
    pub fn for_sample(seed: u64, epoch: u64, position: u64, stage_index: u32) -> Self {
        Self::new(Key::of_sample(seed, epoch, position).with(stage_index.into()))
    }

    /// The stream with which a chunked dataset loads `chunk`.
    pub fn for_chunk(seed: u64, epoch: u64, chunk: u64) -> Self {
        Self::new(Key::new(Purpose::Chunk, seed, epoch).with(chunk))
    }

    /// Passes over `draws` numbers, in constant time.
    pub fn skip(mut self, draws: u64) -> Self {
        self.draws += draws;
        self
    }

    /// Whether anything has been drawn from it.
    pub(crate) fn has_drawn(&self) -> bool {
        self.draws > 0
    }

    fn draw(&mut self) -> Key {
        self.draws += 1;
        self.key.with(self.draws)
    }

    /// A float in [0, 1).
    pub fn fraction(&mut self) -> f64 {
        self.draw().fraction()
    }

    /// A float from the first number up to the second.
    pub fn between(&mut self, [least, most]: [f64; 2]) -> f64 {
        least + (most - least) * self.fraction()
    }

    /// A whole number in [0, `bound`), biased by less than `bound` / 2^64.
    pub fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.draw().bits()) * u128::from(bound)) >> 64) as u64
    }
}
