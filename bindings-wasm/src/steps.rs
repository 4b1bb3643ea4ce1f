//! The built-in transforms.

use std::sync::Arc;

use batchline_core::transform::{ColorJitter, Intensity, Interpolation, Normalize, Resize, Step, Transform};
use wasm_bindgen::prelude::*;

use crate::{
    failure::Thrown,
    values::{dtype_of, sides},
};

#[wasm_bindgen]
pub struct NativeStep(pub(crate) Step);

#[wasm_bindgen]
impl NativeStep {
    pub fn normalize(scale: &[f64], mean: &[f64], std: &[f64], fill: &[f64]) -> Thrown<Self> {
        Ok(Self(Step::Normalize(Normalize::new(scale, mean, std, fill)?)))
    }

    pub fn cast(dtype: usize) -> Thrown<Self> {
        Ok(Self(Step::Cast(dtype_of(dtype)?)))
    }

    pub fn reshape(shape: &[f64]) -> Self {
        Self(Step::Reshape(shape.iter().map(|&axis| axis as i64).collect()))
    }

    #[wasm_bindgen(js_name = oneHot)]
    pub fn one_hot(classes: f64) -> Self {
        Self(Step::OneHot(classes as usize))
    }

    /// `size` is the shorter side, or the height and the width.
    pub fn resize(size: &[f64], nearest: Option<bool>) -> Self {
        let resize = if let [side] = *size { Resize::ShorterSide(side as usize) } else { Resize::To(sides(size)) };
        Self(Step::Resize(resize, interpolation(nearest)))
    }

    #[wasm_bindgen(js_name = randomResizedCrop)]
    pub fn random_resized_crop(size: &[f64], scale: &[f64], ratio: &[f64], nearest: Option<bool>) -> Self {
        let (size, scale, ratio) = (sides(size), [scale[0], scale[1]], [ratio[0], ratio[1]]);
        Self(Step::Resize(Resize::RandomPart { size, scale, ratio }, interpolation(nearest)))
    }

    #[wasm_bindgen(js_name = centerCrop)]
    pub fn center_crop(size: &[f64]) -> Self {
        Self(Step::CenterCrop(sides(size)))
    }

    #[wasm_bindgen(js_name = randomCrop)]
    pub fn random_crop(size: &[f64], padding: &[f64]) -> Self {
        Self(Step::RandomCrop { size: sides(size), padding: sides(padding) })
    }

    #[wasm_bindgen(js_name = randomFlip)]
    pub fn random_flip(axes: &[f64], p: f64) -> Self {
        Self(Step::RandomFlip { axes: axes.iter().map(|&axis| axis as usize).collect(), p })
    }

    #[wasm_bindgen(js_name = colorJitter)]
    pub fn color_jitter(brightness: &[f64], contrast: &[f64], saturation: &[f64], hue: &[f64]) -> Thrown<Self> {
        Ok(Self(Step::ColorJitter(ColorJitter::new([brightness, contrast, saturation, hue])?)))
    }

    #[wasm_bindgen(js_name = zScore)]
    pub fn z_score() -> Self {
        Self(Step::Intensity(Intensity::ZScore))
    }

    pub fn rescale(percentiles: &[f64], range: &[f64]) -> Self {
        Self(Step::Intensity(Intensity::Rescale {
            percentiles: [percentiles[0], percentiles[1]],
            range: [range[0], range[1]],
        }))
    }

    #[wasm_bindgen(js_name = channelsFirst)]
    pub fn channels_first() -> Self {
        Self(Step::ChannelsFirst)
    }
}

fn interpolation(nearest: Option<bool>) -> Interpolation {
    nearest.map_or(
        Interpolation::ByField,
        |nearest| if nearest { Interpolation::Nearest } else { Interpolation::Bilinear },
    )
}

#[wasm_bindgen]
pub struct NativeTransform(pub(crate) Arc<Transform>);

#[wasm_bindgen]
impl NativeTransform {
    #[wasm_bindgen(constructor)]
    pub fn new(fields: Vec<String>, steps: Vec<NativeStep>) -> Thrown<Self> {
        Ok(Self(Arc::new(Transform::new(fields, steps.into_iter().map(|step| step.0).collect())?)))
    }
}
