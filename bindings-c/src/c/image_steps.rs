//! The steps for images and volumes, with torchvision's and TorchIO's meanings.

use batchline_core::{
    Result,
    definition::{OneOrMore, Sides},
    transform::{
        CenterCrop, ChannelsFirst, ColorJitter, Interpolation, RandomCrop, RandomFlip, RandomResizedCrop, Rescale,
        Resize, ZScore,
    },
};

use crate::c::{
    boundary::list,
    status::bl_status,
    steps::{append, bl_steps},
    values::choice,
};

/// How a resize makes new pixels.
pub type bl_interpolation = i32;
/// Nearest for a mask, and else bilinear.
pub const BL_INTERPOLATE_BY_FIELD: bl_interpolation = 0;
/// With antialiasing.
pub const BL_INTERPOLATE_BILINEAR: bl_interpolation = 1;
pub const BL_INTERPOLATE_NEAREST: bl_interpolation = 2;
/// Nearest for a mask, and else Pillow's cubic filter.
pub const BL_INTERPOLATE_BICUBIC: bl_interpolation = 3;

fn interpolation_of(number: bl_interpolation) -> Result<Interpolation> {
    Ok(choice("interpolation", number, &[Interpolation::Bilinear, Interpolation::Nearest, Interpolation::Bicubic])?
        .unwrap_or(Interpolation::ByRole))
}

unsafe fn array_or<T: Copy, const N: usize>(pointer: *const T, default: [T; N]) -> [T; N] {
    pointer.cast::<[T; N]>().as_ref().copied().unwrap_or(default)
}

/// Resizes an image, whose shape is [height, width] with any channels last, or first if only that axis is short.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_resize(
    steps: *mut bl_steps,
    height: usize,
    width: usize,
    interpolation: bl_interpolation,
) -> bl_status {
    append(steps, || Ok(Resize { interpolation: interpolation_of(interpolation)?, ..Resize::new([height, width]) }))
}

/// Resizes so that the shorter side has this length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_resize_shorter(
    steps: *mut bl_steps,
    side: usize,
    interpolation: bl_interpolation,
) -> bl_status {
    append(steps, || Ok(Resize { interpolation: interpolation_of(interpolation)?, ..Resize::new(side) }))
}

/// Where the image is smaller, it is padded with zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_center_crop(steps: *mut bl_steps, height: usize, width: usize) -> bl_status {
    append(steps, || Ok(CenterCrop::new(Sides([height, width]))))
}

/// `padding` is NULL, or the zeros to add first: left, top, right and bottom.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_random_crop(
    steps: *mut bl_steps,
    height: usize,
    width: usize,
    padding: *const usize,
) -> bl_status {
    let usual = RandomCrop::new(Sides([height, width]));
    append(steps, || Ok(RandomCrop { padding: Sides(array_or(padding, usual.padding.0)), ..usual }))
}

/// A random part, resized. `scale` is its least and most area, or NULL for 0.08 and 1. `ratio` is its least and most
/// width over height, or NULL for 3/4 and 4/3.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_random_resized_crop(
    steps: *mut bl_steps,
    height: usize,
    width: usize,
    scale: *const f64,
    ratio: *const f64,
    interpolation: bl_interpolation,
) -> bl_status {
    let usual = RandomResizedCrop::new(Sides([height, width]));
    let (scale, ratio) = (array_or(scale, usual.scale), array_or(ratio, usual.ratio));
    append(steps, || Ok(RandomResizedCrop { scale, ratio, interpolation: interpolation_of(interpolation)?, ..usual }))
}

/// Reverses each of `count` axes with the chance `p`. With none, that is an image's width or a volume's x.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_random_flip(
    steps: *mut bl_steps,
    axes: *const usize,
    count: usize,
    p: f64,
) -> bl_status {
    append(steps, || Ok(RandomFlip { axes: OneOrMore(list(axes, count, "axes")?.into()), p }))
}

/// Each is the furthest that it may stray from no change. Hue counts in whole turns, up to 0.5.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_color_jitter(
    steps: *mut bl_steps,
    brightness: f64,
    contrast: f64,
    saturation: f64,
    hue: f64,
) -> bl_status {
    let [brightness, contrast, saturation, hue] = [brightness, contrast, saturation, hue].map(Into::into);
    append(steps, || Ok(ColorJitter { brightness, contrast, saturation, hue }))
}

/// The same with eight numbers: the least and the most of each in turn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_color_jitter_ranges(steps: *mut bl_steps, ranges: *const f64) -> bl_status {
    append(steps, || {
        let ranges = list(ranges, 8, "ranges")?;
        let [brightness, contrast, saturation, hue] = [0, 2, 4, 6].map(|at| OneOrMore(ranges[at..at + 2].into()));
        Ok(ColorJitter { brightness, contrast, saturation, hue })
    })
}

/// Subtracts each sample's own mean and divides by its deviation, as BL_FLOAT32.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_z_score(steps: *mut bl_steps) -> bl_status {
    append(steps, || Ok(ZScore::new()))
}

/// Clips each sample to two of its own percentiles (NULL for 0 and 100), and maps those onto a range (NULL for 0 to 1).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_rescale(
    steps: *mut bl_steps,
    percentiles: *const f64,
    range: *const f64,
) -> bl_status {
    let usual = Rescale::new();
    append(steps, || {
        Ok(Rescale {
            percentiles: array_or(percentiles, usual.percentiles),
            range: array_or(range, usual.range),
            ..usual
        })
    })
}

/// Turns [height, width, channels] into [channels, height, width].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bl_steps_channels_first(steps: *mut bl_steps) -> bl_status {
    append(steps, || Ok(ChannelsFirst::new()))
}
