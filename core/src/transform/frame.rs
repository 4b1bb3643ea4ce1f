//! Which axes of a field are an image's height and width, and whether it holds labels.

use crate::{
    Result,
    dataset::{Cell, Layout},
    ensure,
    tensor::{DType, Shape},
};

const MOST_CHANNELS: usize = 4;
/// The longest side that a step may give.
const MAX_SIDE: usize = 1 << 16;

/// An image is [height, width] or [height, width, channels]; or has its channels first, if only that axis is short.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    /// The axis of the height. The width's follows it.
    pub rows: usize,
}

impl Frame {
    pub fn of(input: &Layout, step: &str) -> Result<Self> {
        ensure!(
            (2..=3).contains(&input.shape.len()),
            InvalidOption,
            "{step} needs an image of 2 or 3 axes, not {}",
            input.shown_shape()
        );
        Ok(Self { rows: usize::from(matches!(input.shape[..], [..=MOST_CHANNELS, _, last] if last > MOST_CHANNELS)) })
    }

    pub fn size(self, shape: &Shape) -> [usize; 2] {
        [shape[self.rows], shape[self.rows + 1]]
    }

    pub fn channels(self, shape: &Shape) -> usize {
        shape.get(2 - 2 * self.rows).copied().unwrap_or(1)
    }

    pub fn resized(self, shape: &Shape, size: [usize; 2]) -> Shape {
        let mut shape = shape.clone();
        shape[self.rows..][..2].copy_from_slice(&size);
        shape
    }

    /// Runs `change` with the height as the first axis.
    pub fn with_channels_last<'a>(
        self,
        cell: &mut Cell<'a>,
        change: impl FnOnce(&mut Cell<'a>) -> Result<()>,
    ) -> Result<()> {
        (0..2 * self.rows).for_each(|_| cell.rotate());
        change(cell)?;
        (0..self.rows).for_each(|_| cell.rotate());
        Ok(())
    }
}

pub(super) fn check_size(step: &str, size: [usize; 2]) -> Result<()> {
    ensure!(
        size.iter().all(|side| (1..=MAX_SIDE).contains(side)),
        InvalidOption,
        "{step} takes sides from 1 to {MAX_SIDE}, not {size:?}"
    );
    Ok(())
}

/// Whether field `at` of those that are listed together holds labels, which must never be blended.
pub(super) fn is_label_map(fields: &[Layout], at: usize) -> bool {
    let is_one_plane = |field: &Layout| {
        let channels =
            Frame::of(field, "").map_or(field.shape.first().copied(), |frame| Some(frame.channels(&field.shape)));
        !field.dtype.is_float() && channels == Some(1)
    };
    let (Layout { name, dtype, .. }, listed_after_image) = (&fields[at], at > 0 || !fields.iter().all(is_one_plane));
    let name = name.to_lowercase();
    let mut words = name.split(|letter: char| !letter.is_alphabetic()).map(|word| word.trim_end_matches('s'));
    words.any(|word| ["mask", "label", "labelmap", "seg", "segmentation"].contains(&word))
        // In a shard, this is what lies beside a JPEG, where that is nearly always its mask.
        || name == "png"
        || (!dtype.is_float() && (*dtype == DType::Bool || dtype.size() >= 4))
        || (is_one_plane(&fields[at]) && listed_after_image)
}
