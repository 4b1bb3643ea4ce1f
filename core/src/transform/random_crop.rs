//! A part of a picture or of a sound, at a random place.

use alloc::sync::Arc;

use super::{
    geometry::{self, Movement, Plan},
    sound,
};
use crate::{
    Result,
    definition::{Sides, definition},
    ensure,
    random::{Key, Random},
    step::{Binding, StepDefinition},
};

const MAX_PADDING: usize = 1 << 16;

definition! {
    /// Keeps a part of a picture, at a random place. Of a sound it keeps a stretch of time, and pads the end of one that is shorter.
    pub struct RandomCrop as "randomCrop" (
        /// One side of a square, or `[height, width]`. For a sound it is the samples, and for a spectrogram the frames.
        size: Sides<2>,
    ) {
        /// Zeros to add first: one number, `[sides, top and bottom]`, or `[left, top, right, bottom]`. A sound has no top or bottom.
        padding: Sides<4> = Sides([0; 4]),
    }
}

impl StepDefinition for RandomCrop {
    const IS_RANDOM: bool = true;

    fn check(&self) -> Result<()> {
        let fits = self.padding.0.iter().all(|&side| side <= MAX_PADDING);
        ensure!(fits, InvalidOption, "randomCrop's padding is at most {MAX_PADDING}");
        sound::check_length("randomCrop", &self.size.0, || geometry::check_sides("randomCrop", &self.size.0))
    }

    fn bind(&self, binding: &mut Binding<'_>) -> Result<()> {
        if sound::are_all(binding.fields) {
            let ([length, _], [before, _, after, _]) = (self.size.0, self.padding.0);
            let places = move |whole: usize| (before + whole + after).saturating_sub(length) as u64 + 1;
            let start = move |whole, key| Random::new(key).below(places(whole)) as isize - before as isize;
            return sound::bind_crop(binding, &self.size.0, 0.0, Arc::new(start));
        }
        geometry::check_sides("randomCrop", &self.size.0)?;
        geometry::bind(binding, Arc::new(self.clone()), None)
    }
}

impl Movement for RandomCrop {
    fn plan(&self, whole: [usize; 2], key: Key) -> Result<Plan> {
        let (size, [left, top, right, bottom]) = (self.size.0, self.padding.0);
        let (before, padded) = ([top, left], [top + whole[0] + bottom, left + whole[1] + right]);
        ensure!(
            padded[0] >= size[0] && padded[1] >= size[1],
            InvalidData,
            "a crop of {size:?} does not fit in an image of {padded:?}: resize it first"
        );
        let mut random = Random::new(key);
        let start = |axis: usize| random.below((padded[axis] - size[axis] + 1) as u64) as isize - before[axis] as isize;
        Ok(Plan::crop([0, 1].map(start), size))
    }

    fn size(&self, _: [usize; 2]) -> [usize; 2] {
        self.size.0
    }
}
