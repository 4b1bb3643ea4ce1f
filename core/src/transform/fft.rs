//! The power spectra of several frames at once, one in each lane of a vector.
//!
//! Every lane does the same additions and multiplications in the same order, so the number of lanes changes no result.

use alloc::{vec, vec::Vec};
use core::{
    array::from_fn,
    f64::consts::TAU,
    mem,
    ops::{Add, Mul, Sub},
};

/// As many as the widest vectors have. A microcontroller has no vectors, and little memory.
pub(super) const LANES: usize = if cfg!(target_arch = "x86_64") {
    8
} else if cfg!(target_os = "none") {
    1
} else {
    4
};

#[derive(Clone, Copy, Default)]
pub(super) struct Lanes(pub [f32; LANES]);

#[derive(Clone, Copy, Default)]
pub(super) struct Complex {
    pub re: Lanes,
    pub im: Lanes,
}

macro_rules! operators {
    ($($type:ty: $trait:ident<$other:ty>::$method:ident = |$a:ident, $b:ident| $body:expr;)+) => {$(
        impl $trait<$other> for $type {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $b: $other) -> Self {
                let $a = self;
                $body
            }
        }
    )+};
}

/// A complex number that is the same in all lanes.
type Factor = [f32; 2];

operators! {
    Lanes: Add<Lanes>::add = |a, b| a.combined(b, Add::add);
    Lanes: Sub<Lanes>::sub = |a, b| a.combined(b, Sub::sub);
    Lanes: Mul<Lanes>::mul = |a, b| a.combined(b, Mul::mul);
    Lanes: Mul<f32>::mul = |a, b| a * Lanes([b; LANES]);
    Complex: Add<Complex>::add = |a, b| Complex { re: a.re + b.re, im: a.im + b.im };
    Complex: Sub<Complex>::sub = |a, b| Complex { re: a.re - b.re, im: a.im - b.im };
    Complex: Mul<f32>::mul = |a, b| Complex { re: a.re * b, im: a.im * b };
    Complex: Mul<Factor>::mul = |a, b| Complex { re: a.re * b[0] - a.im * b[1], im: a.re * b[1] + a.im * b[0] };
}

impl Lanes {
    #[inline(always)]
    fn combined(mut self, other: Self, combine: impl Fn(f32, f32) -> f32) -> Self {
        for lane in 0..LANES {
            self.0[lane] = combine(self.0[lane], other.0[lane]);
        }
        self
    }
}

impl Complex {
    /// `self` − i × `other`, and `self` + i × `other`.
    #[inline(always)]
    fn with_turned(self, other: Self) -> [Self; 2] {
        [
            Self { re: self.re + other.im, im: self.im - other.re },
            Self { re: self.re - other.im, im: self.im + other.re },
        ]
    }
}

/// The transform of real frames of an even size, by a complex one of half that size.
pub(super) struct Fft {
    /// The powers of exp(−2πi / size).
    roots: Vec<Factor>,
    /// Their product is half the size.
    radices: Vec<usize>,
}

/// The memory of one transform.
pub(super) struct Frames {
    /// Each holds two consecutive samples of every frame.
    pub pairs: Vec<Complex>,
    spare: Vec<Complex>,
    terms: Vec<Complex>,
}

impl Fft {
    pub fn new(size: usize) -> Self {
        let root = |power: usize| {
            let (sin, cos) = libm::sincos(TAU * power as f64 / size as f64);
            [cos as f32, -sin as f32]
        };
        let (mut radices, mut rest) = (Vec::new(), size / 2);
        for radix in [4, 2].into_iter().chain((3..=size / 2).step_by(2)) {
            while rest.is_multiple_of(radix) {
                radices.push(radix);
                rest /= radix;
            }
        }
        Self { roots: (0..size).map(root).collect(), radices }
    }

    pub fn frames(&self) -> Frames {
        let room = |len: usize| vec![Complex::default(); len];
        let half = self.roots.len() / 2;
        Frames { pairs: room(half), spare: room(half), terms: room(self.radices.iter().copied().max().unwrap_or(0)) }
    }

    /// Writes the squared magnitude of each frequency from 0 to the Nyquist rate. It spoils the `frames`.
    #[inline(always)]
    pub fn powers(&self, Frames { pairs, spare, terms }: &mut Frames, powers: &mut [Lanes]) {
        let (half, mut stride) = (pairs.len(), 1);
        // Stockham's order: each pass splits transforms that lie `stride` apart, and leaves its results sorted.
        for &radix in &self.radices {
            let pass = Pass { roots: &self.roots, source: pairs, stride };
            match radix {
                4 => pass.run::<4>(spare, four),
                2 => pass.run::<2>(spare, |[a, b]| [a + b, a - b]),
                5 => pass.run::<5>(spare, five),
                _ => pass.run_any(spare, &mut terms[..radix]),
            }
            mem::swap(pairs, spare);
            stride *= radix;
        }
        for (bin, power) in powers.iter_mut().enumerate() {
            let (own, mirror) =
                (pairs[if bin == half { 0 } else { bin }], pairs[if bin == 0 { 0 } else { half - bin }]);
            let even = Complex { re: own.re + mirror.re, im: own.im - mirror.im };
            let odd = Complex { re: own.im + mirror.im, im: mirror.re - own.re };
            let Complex { re, im } = even + odd * self.roots[bin];
            *power = (re * re + im * im) * 0.25;
        }
    }
}

struct Pass<'a> {
    roots: &'a [Factor],
    source: &'a [Complex],
    stride: usize,
}

impl Pass<'_> {
    #[inline(always)]
    fn run<const RADIX: usize>(
        &self,
        target: &mut [Complex],
        butterfly: impl Fn([Complex; RADIX]) -> [Complex; RADIX],
    ) {
        let (stride, part) = (self.stride, self.source.len() / RADIX);
        for (group, target) in target.chunks_exact_mut(RADIX * stride).enumerate() {
            let twiddles: [Factor; RADIX] = from_fn(|k| self.roots[2 * k * group * stride]);
            for at in 0..stride {
                let mut terms = [Complex::default(); RADIX];
                for (k, term) in terms.iter_mut().enumerate() {
                    *term = self.source[k * part + group * stride + at];
                }
                let sums = butterfly(terms);
                target[at] = sums[0];
                for k in 1..RADIX {
                    target[k * stride + at] = if group == 0 { sums[k] } else { sums[k] * twiddles[k] };
                }
            }
        }
    }

    /// The same for a radix as long as `terms`, straight from the definition.
    #[inline(always)]
    fn run_any(&self, target: &mut [Complex], terms: &mut [Complex]) {
        let (stride, radix, part) = (self.stride, terms.len(), self.source.len() / terms.len());
        for (group, target) in target.chunks_exact_mut(radix * stride).enumerate() {
            for at in 0..stride {
                terms.iter_mut().enumerate().for_each(|(k, term)| *term = self.source[k * part + group * stride + at]);
                for k in 0..radix {
                    let (mut sum, mut power) = (terms[0], 0);
                    for &term in &terms[1..] {
                        power = if power + k < radix { power + k } else { power + k - radix };
                        sum = sum + term * self.roots[2 * part * power];
                    }
                    target[k * stride + at] = sum * self.roots[2 * k * group * stride];
                }
            }
        }
    }
}

#[inline(always)]
fn four([a, b, c, d]: [Complex; 4]) -> [Complex; 4] {
    let [first, third] = (a - c).with_turned(b - d);
    [(a + c) + (b + d), first, (a + c) - (b + d), third]
}

#[inline(always)]
fn five([a, b, c, d, e]: [Complex; 5]) -> [Complex; 5] {
    // Of a fifth and of two fifths of a turn.
    const COS: [f32; 2] = [0.309_017, -0.809_017];
    const SIN: [f32; 2] = [0.951_056_54, 0.587_785_24];
    let (outer, inner) = (b + e, c + d);
    let [first, fourth] = (a + outer * COS[0] + inner * COS[1]).with_turned((b - e) * SIN[0] + (c - d) * SIN[1]);
    let [second, third] = (a + outer * COS[1] + inner * COS[0]).with_turned((b - e) * SIN[1] - (c - d) * SIN[0]);
    [a + outer + inner, first, second, third, fourth]
}
