//! The weights with which Pillow's filters make each pixel of a resized side.

use alloc::vec::Vec;

/// Pillow's filters, which widen when they shrink an image.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Filter {
    Triangle,
    Cubic,
}

impl Filter {
    /// How far it reaches where it is not widened.
    fn support(self) -> f64 {
        if self == Self::Triangle { 1.0 } else { 2.0 }
    }

    /// In proportion to the weight at `distance`, where it has been widened by `widening`.
    fn weight(self, distance: f64, widening: f64) -> f64 {
        match (self, distance / widening) {
            (Self::Triangle, _) => (widening - distance).max(0.0),
            (_, x @ ..1.0) => (1.5 * x - 2.5) * x * x + 1.0,
            (_, x @ ..2.0) => -0.5 * (((x - 5.0) * x + 8.0) * x - 4.0),
            _ => 0.0,
        }
    }
}

/// The stretch of a side that is resized, in pixels. It lies between whole ones where a picture was decoded at a smaller size.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub start: f64,
    pub len: f64,
}

impl Stretch {
    pub fn whole(len: usize) -> Self {
        Self { start: 0.0, len: len as f64 }
    }
}

/// For each place of the output: the first place of the input that counts, and `taps` weights from there on.
pub(super) struct Weights {
    pub firsts: Vec<usize>,
    pub weights: Vec<f32>,
    pub taps: usize,
    /// Whether each pixel stays as it is.
    pub keeps_pixels: bool,
}

impl Weights {
    /// The input has `from` pixels.
    pub fn new(from: usize, stretch: Stretch, to: usize, kind: Filter) -> Self {
        let keeps_pixels = from == to && stretch.len == to as f64;
        // Along a side that keeps its length every filter gives the pixel itself, and the narrow one does so sooner.
        let (scale, kind) = (stretch.len / to as f64, if keeps_pixels { Filter::Triangle } else { kind });
        let reach = scale.max(1.0) * kind.support();
        let taps = (libm::ceil(2.0 * reach) as usize).min(from);
        let (mut firsts, mut weights) = (Vec::with_capacity(to), Vec::with_capacity(to * taps));
        for centre in (0..to).map(|at| stretch.start + (at as f64 + 0.5) * scale) {
            let first = ((centre - reach + 0.5) as usize).min(from - taps);
            let raw =
                (first..first + taps).map(|place| kind.weight((place as f64 + 0.5 - centre).abs(), scale.max(1.0)));
            let share = 1.0 / raw.clone().sum::<f64>();
            firsts.push(first);
            weights.extend(raw.map(|weight| (weight * share) as f32));
        }
        Self { firsts, weights, taps, keeps_pixels }
    }

    pub fn each(&self) -> impl Iterator<Item = (&usize, &[f32])> {
        self.firsts.iter().zip(self.weights.chunks_exact(self.taps))
    }
}
