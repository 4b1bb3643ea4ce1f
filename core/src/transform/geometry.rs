//! Steps that crop, flip and transpose. Unless a crop reaches outside its image, none of them moves a byte.

use alloc::{sync::Arc, vec::Vec};

use super::{
    Bound, Place,
    frame::{Frame, check_size},
};
use crate::{
    Result,
    dataset::{Cell, Kernel, Layout},
    ensure,
    random::{Key, Random},
    tensor::Shape,
};

/// Keeps `size` from `start` on. What lies outside the image is zero.
pub(super) fn crop(cell: &mut Cell<'_>, frame: Frame, start: [isize; 2], size: [usize; 2]) -> Result<()> {
    let whole = frame.size(cell.shape());
    let edge = |axis: usize, place: isize| place.clamp(0, whole[axis] as isize) as usize;
    let kept = [0, 1].map(|axis| edge(axis, start[axis])..edge(axis, start[axis] + size[axis] as isize));
    for (axis, kept) in kept.iter().enumerate() {
        cell.along(frame.rows + axis)?.narrow(frame.rows + axis, kept.start, kept.len());
    }
    if frame.size(cell.shape()) == size {
        return Ok(());
    }
    let [top, left] = start.map(|start| start.min(0).unsigned_abs());
    frame.with_channels_last(cell, |cell| {
        cell.replace(cell.dtype(), Frame { rows: 0 }.resized(cell.shape(), size), |source, view, target| {
            let pixel = target.len() / (size[0] * size[1]);
            target.fill(0);
            for row in (0..kept[0].len()).filter(|_| view.bytes() > 0) {
                view.at(row)
                    .copy(source, &mut target[((top + row) * size[1] + left) * pixel..][..kept[1].len() * pixel]);
            }
            Ok(())
        })
    })
}

struct Crop {
    frame: Frame,
    size: [usize; 2],
    /// The padding above and to the left, then below and to the right. `None` crops at the centre.
    random: Option<([[usize; 2]; 2], Place)>,
}

impl Kernel for Crop {
    fn apply<'a>(&'a self, cell: &mut Cell<'a>, key: Key) -> Result<()> {
        let (whole, size) = (self.frame.size(cell.shape()), self.size);
        let Some(([before, after], place)) = self.random else {
            // torchvision rounds a crop's half pixel to even, and a padding's down.
            let centred = |spare: isize| if spare >= 0 { libm::rint(spare as f64 / 2.0) as isize } else { spare / 2 };
            return crop(
                cell,
                self.frame,
                [0, 1].map(|axis| centred(whole[axis] as isize - size[axis] as isize)),
                size,
            );
        };
        let padded = [0, 1].map(|axis| before[axis] + whole[axis] + after[axis]);
        ensure!(
            padded[0] >= size[0] && padded[1] >= size[1],
            InvalidData,
            "a crop of {size:?} does not fit in an image of {padded:?}: resize it first"
        );
        cell.agree(place.key(key), &whole)?;
        let mut random = Random::new(place.key(key));
        let start =
            [0, 1].map(|axis| random.below((padded[axis] - size[axis] + 1) as u64) as isize - before[axis] as isize);
        crop(cell, self.frame, start, size)
    }
}

/// `padding` is left, top, right and bottom.
pub(super) fn bind_crop(input: &Layout, size: [usize; 2], padding: Option<[usize; 4]>, place: Place) -> Result<Bound> {
    let frame = Frame::of(input, "a crop")?;
    check_size("a crop", size)?;
    ensure!(padding.iter().flatten().all(|&side| side <= 1 << 16), InvalidOption, "a crop's padding is at most 65536");
    let random = padding.map(|[left, top, right, bottom]| ([[top, left], [bottom, right]], place));
    Ok((Arc::new(Crop { frame, size, random }), input.dtype, frame.resized(&input.shape, size)))
}

struct Flip {
    axes: Vec<usize>,
    chance: f64,
    place: Place,
}

impl Kernel for Flip {
    fn apply<'a>(&'a self, cell: &mut Cell<'a>, key: Key) -> Result<()> {
        let mut random = Random::new(self.place.key(key));
        for &axis in self.axes.iter().filter(|_| random.fraction() < self.chance) {
            cell.along(axis)?.flip(axis);
        }
        Ok(())
    }
}

pub(super) fn bind_flip(input: &Layout, axes: &[usize], chance: f64, place: Place) -> Result<Bound> {
    ensure!((0.0..=1.0).contains(&chance), InvalidOption, "a flip's p is {chance}, but takes 0 to 1");
    let usual = Frame::of(input, "").map_or(usize::from(input.shape.len() > 1), |frame| frame.rows + 1);
    let axes = if axes.is_empty() { Vec::from([usual]) } else { axes.to_vec() };
    let is_valid = |(at, axis): (usize, &usize)| *axis < input.shape.len() && !axes[..at].contains(axis);
    ensure!(
        axes.iter().enumerate().all(is_valid),
        InvalidOption,
        "a flip takes different axes of {}, not {axes:?}",
        input.shown_shape()
    );
    Ok((Arc::new(Flip { axes, chance, place }), input.dtype, input.shape.clone()))
}

struct ChannelsFirst(Frame);

impl Kernel for ChannelsFirst {
    fn apply<'a>(&'a self, cell: &mut Cell<'a>, _: Key) -> Result<()> {
        if let [height, width] = cell.shape()[..] {
            return cell.reshape([1, height, width].into());
        }
        if self.0.rows == 0 {
            cell.rotate();
        }
        Ok(())
    }
}

pub(super) fn bind_channels_first(input: &Layout) -> Result<Bound> {
    let frame = Frame::of(input, "putting channels first")?;
    let [height, width] = frame.size(&input.shape);
    Ok((Arc::new(ChannelsFirst(frame)), input.dtype, Shape::from([frame.channels(&input.shape), height, width])))
}
