//! Collects what a decoder gives, in the channels that were asked for.

use alloc::vec::Vec;
use core::ops::Range;

use crate::{
    Result, ensure,
    format::{AudioChannels, sound_options::MAX_CHANNELS},
    tensor::{Buffer, DType, View},
    transform::MAX_SOUND_SAMPLES,
};

pub(super) struct Samples {
    /// The file's.
    channels: usize,
    asked: AudioChannels,
    /// The values of each channel, or where they are mixed, their sums.
    planes: Vec<Buffer>,
    len: usize,
    /// The samples to drop at the start, and the most to keep after those.
    trim: (usize, usize),
}

fn floats(plane: &mut Buffer, range: Range<usize>) -> &mut [f32] {
    if range.is_empty() { &mut [] } else { &mut bytemuck::cast_slice_mut(plane)[range] }
}

impl Samples {
    /// It reuses the memory of `spare`.
    pub fn new(channels: usize, asked: AudioChannels, mut spare: Buffer) -> Result<Self> {
        ensure!(
            (1..=MAX_CHANNELS).contains(&channels),
            Format,
            "it has {channels} channels, and not 1 to {MAX_CHANNELS}"
        );
        if let AudioChannels::Count(count) = asked {
            let fits = count == 1 || channels == 1 || count == channels;
            ensure!(
                fits,
                InvalidData,
                "it has {channels} channels, but {count} are asked for: ask for 1, or for \"stored\""
            );
        }
        spare.clear();
        let others = if asked == AudioChannels::Count(1) { 0 } else { channels - 1 };
        let planes = [spare].into_iter().chain((0..others).map(|_| Buffer::default())).collect();
        Ok(Self { channels, asked, planes, len: 0, trim: (0, usize::MAX) })
    }

    /// The samples that each channel has so far.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Refuses a clip with so many samples in each channel, if that is too long. It takes no memory.
    pub fn expect(&self, len: u64) -> Result<()> {
        let channels =
            if let AudioChannels::Count(count) = self.asked { count.max(self.channels) } else { self.channels };
        ensure!(
            len.saturating_mul(channels as u64) <= MAX_SOUND_SAMPLES as u64,
            Format,
            "it has {len} samples in each of {channels} channels, which is over the limit of {MAX_SOUND_SAMPLES} in all: \
             cut it into shorter clips"
        );
        Ok(())
    }

    /// Appends `count` samples to each channel. `write` is given a channel's number, and must fill the slice with its samples.
    pub fn push(&mut self, count: usize, write: &mut dyn FnMut(usize, &mut [f32])) -> Result<()> {
        let (start, end) = (self.len, self.len.saturating_add(count));
        self.expect(end as u64)?;
        let is_mixed = self.planes.len() < self.channels;
        for (channel, plane) in self.planes.iter_mut().enumerate() {
            // A mix has room for one more channel's samples after its own.
            let bytes = size_of::<f32>() * if is_mixed { end + count } else { end };
            if bytes > plane.capacity() {
                plane.reserve(bytes.max(plane.len() + plane.len() / 2))?;
            }
            plane.resize(bytes)?;
            write(channel, floats(plane, start..end));
        }
        for channel in self.planes.len()..self.channels {
            let (sums, own) = floats(&mut self.planes[0], start..end + count).split_at_mut(count);
            write(channel, own);
            sums.iter_mut().zip(own).for_each(|(sum, sample)| *sum += *sample);
        }
        self.len = end;
        Ok(())
    }

    /// Drops the first `skipped` samples in the end, and all after the next `kept`.
    pub fn trim(&mut self, skipped: usize, kept: usize) {
        self.trim = (skipped, kept);
    }

    pub fn finish(mut self, target: &mut Buffer) -> Result<View> {
        let start = self.trim.0.min(self.len);
        let len = self.trim.1.min(self.len - start);
        let rows = if let AudioChannels::Count(count) = self.asked { count } else { self.channels };
        let (first, others) = self.planes.split_first_mut().expect("there is a channel");
        first.resize(size_of::<f32>() * self.len.max(rows * len))?;
        let all = floats(first, 0..self.len.max(rows * len));
        if start > 0 {
            all.copy_within(start..start + len, 0);
        }
        for row in 1..rows {
            match others.get_mut(row - 1) {
                Some(plane) => all[row * len..][..len].copy_from_slice(floats(plane, start..start + len)),
                None => all.copy_within(..len, row * len),
            }
        }
        if rows < self.channels {
            all.iter_mut().for_each(|sum| *sum = if sum.is_nan() { f32::NAN } else { *sum / self.channels as f32 });
        }
        first.resize(size_of::<f32>() * rows * len)?;
        *target = core::mem::take(first);
        let is_flat = self.asked == AudioChannels::Count(1);
        Ok(View::dense(DType::Float32, if is_flat { [len].into() } else { [rows, len].into() }))
    }
}
