//! Draws from the normal distribution.

use crate::random::Random;

const LAYERS: usize = 256;
/// Where the lowest layer ends and the tail begins, and the area of every layer (Marsaglia and Tsang, 2000).
const TAIL_START: f64 = 3.654_152_885_361_009;
const LAYER_AREA: f64 = 0.004_928_673_233_99;

/// Covers the bell curve with layers of equal area. Nearly every draw then takes one random number and one product.
pub(super) struct Ziggurat {
    /// Each layer's half width, from the lowest up, and then 0.
    widths: [f64; LAYERS + 1],
}

fn bell(x: f64) -> f64 {
    libm::exp(-0.5 * x * x)
}

impl Ziggurat {
    pub fn new() -> Self {
        let mut widths = [0.0; LAYERS + 1];
        (widths[0], widths[1]) = (LAYER_AREA / bell(TAIL_START), TAIL_START);
        for at in 2..LAYERS {
            widths[at] = libm::sqrt(-2.0 * libm::log(LAYER_AREA / widths[at - 1] + bell(widths[at - 1])));
        }
        Self { widths }
    }

    #[inline(always)]
    pub fn draw(&self, random: &mut Random) -> f64 {
        loop {
            let bits = random.below(1 << 40);
            let layer = (bits >> 32) as usize;
            let x = (f64::from(bits as i32) + 0.5) / f64::from(1u32 << 31) * self.widths[layer];
            if x.abs() < self.widths[layer + 1] {
                return x;
            }
            if let Some(x) = self.at_edge(layer, x, random) {
                return x;
            }
        }
    }

    /// For a place in the part of its layer that the curve cuts. It gives `None` if the draw lies above the curve.
    #[cold]
    fn at_edge(&self, layer: usize, x: f64, random: &mut Random) -> Option<f64> {
        if layer > 0 {
            return (random.between([bell(self.widths[layer]), bell(self.widths[layer + 1])]) < bell(x)).then_some(x);
        }
        loop {
            let [beyond, height] = [(); 2].map(|()| -libm::log(1.0 - random.fraction()));
            let beyond = beyond / TAIL_START;
            if 2.0 * height > beyond * beyond {
                return Some((TAIL_START + beyond).copysign(x));
            }
        }
    }
}
