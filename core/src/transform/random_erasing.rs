//! Blanks a random part of a picture.

use alloc::sync::Arc;
use core::ops::Range;

use super::{
    colours,
    cropping::{pixel_of, repeat},
    frame::Frame,
    normal::Ziggurat,
    ranges,
};
use crate::{
    Result,
    definition::{Json, Kind, OneOrMore, OptionValue, Path, definition},
    ensure,
    random::{Key, Random},
    step::{Binding, Kernel, Listed, StepDefinition},
    tensor::{DType, LazyTensor},
};

const TRIES: usize = 10;

/// What an erased part is filled with.
#[derive(Clone)]
pub enum Erased {
    /// A level, or one for each channel.
    Levels(OneOrMore<f64>),
    /// Draws from the normal distribution.
    Random,
}

impl OptionValue for Erased {
    const KIND: Kind = Kind::Either(&[Kind::Number, Kind::List(&Kind::Number), Kind::Choice(&["random"])]);

    fn read(json: &Json, path: Path<'_>) -> Result<Self> {
        match json {
            Json::String(name) if name == "random" => Ok(Self::Random),
            _ => {
                OneOrMore::read(json, path).map(Self::Levels).map_err(|_| path.refusal(json, "numbers, or \"random\""))
            }
        }
    }

    fn write(&self) -> Json {
        if let Self::Levels(levels) = self { levels.write() } else { Json::String("random".into()) }
    }
}

definition! {
    /// Fills a rectangle of a random area and shape. It usually follows `normalize`.
    pub struct RandomErasing as "randomErasing" () {
        /// The chance.
        p: f64 = 0.5,
        /// The least and the most of the picture's area.
        scale: [f64; 2] = [0.02, 0.33],
        /// The least and the most for the rectangle's height over its width.
        ratio: [f64; 2] = [0.3, 3.3],
        /// A level, one for each channel, or for `float32` `"random"`, which is normal noise.
        value: Erased = Erased::Levels(0.0.into()),
    }
}

impl StepDefinition for RandomErasing {
    const IS_RANDOM: bool = true;

    fn check(&self) -> Result<()> {
        let [least, most] = self.scale;
        ensure!(
            0.0 <= least && least <= most && most <= 1.0,
            InvalidOption,
            "randomErasing's scale takes two shares from 0 to 1 in rising order, not [{least}, {most}]"
        );
        ranges::check_positive("randomErasing", "ratio", self.ratio)?;
        ranges::check_chance("randomErasing", self.p)
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        colours::refuse_doubtful(binding)?;
        binding.each_intensity(&mut |Listed { schema, .. }| {
            let (frame, is_noise) = (Frame::of(schema, "randomErasing")?, matches!(self.value, Erased::Random));
            let dtype = schema.dtype;
            ensure!(
                !is_noise || dtype == DType::Float32,
                InvalidOption,
                "randomErasing's noise needs float32, not {dtype}"
            );
            Ok(Some(Arc::new(Erasing { options: self.clone(), frame, normal: is_noise.then(Ziggurat::new) })))
        })
    }
}

struct Erasing {
    options: RandomErasing,
    frame: Frame,
    normal: Option<Ziggurat>,
}

impl RandomErasing {
    /// The rows and the columns to erase, by torchvision's rule: a few tries at a part that is smaller than the picture.
    fn draw_part(&self, whole: [usize; 2], random: &mut Random) -> Option<[Range<usize>; 2]> {
        for _ in 0..if random.fraction() < self.p { TRIES } else { 0 } {
            let area = whole[0] as f64 * whole[1] as f64 * random.between(self.scale);
            let aspect = libm::exp(random.between(self.ratio.map(libm::log)));
            let size = [area * aspect, area / aspect].map(|square| libm::rint(libm::sqrt(square)) as usize);
            if size[0] < whole[0] && size[1] < whole[1] {
                let starts = [0, 1].map(|axis| random.below((whole[axis] - size[axis] + 1) as u64) as usize);
                return Some([0, 1].map(|axis| starts[axis]..starts[axis] + size[axis]));
            }
        }
        None
    }
}

impl Kernel for Erasing {
    fn apply<'a>(&'a self, tensor: &mut LazyTensor<'a>, key: Key) -> Result<()> {
        let (mut random, dtype) = (Random::new(key), tensor.dtype());
        let ([height, width], channels) = (self.frame.size(tensor.shape()), self.frame.channels(tensor.shape()));
        let levels = if let Erased::Levels(levels) = &self.options.value { &levels.0[..] } else { &[0.0] };
        let pixel = pixel_of(levels, dtype, channels)?;
        let part = self.options.draw_part([height, width], &mut random);
        let Some([rows, columns]) = part.filter(|_| channels > 0) else { return Ok(()) };
        // Where the channels come first, each is a picture of its own.
        let len = if self.frame.rows == 0 { pixel.len() } else { dtype.size() };
        for (plane, fill) in tensor.in_place()?.chunks_exact_mut(height * width * len).zip(pixel.chunks_exact(len)) {
            for row in rows.clone() {
                let line = &mut plane[(row * width + columns.start) * len..][..columns.len() * len];
                match &self.normal {
                    Some(normal) => bytemuck::cast_slice_mut(line).fill_with(|| normal.draw(&mut random) as f32),
                    None => repeat(fill, line),
                }
            }
        }
        Ok(())
    }
}
