//! Binds a subject's steps to its volumes, and carries them out.

use alloc::{sync::Arc, vec, vec::Vec};

use super::{
    spaces,
    steps::{Entry, Reach, SubjectSteps, reach},
    subject::{Outline, Stored},
};
use crate::{
    Result, error,
    format::voxels_in,
    random::Key,
    schema::space::{self, Affine},
    step::{Chain, Link, Program},
    tensor::{Buffer, LazyTensor},
    transform::CropForeground,
};

/// Which of a subject's steps are meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    All,
    /// Those that no random step precedes, and then the others.
    Fixed,
    Random,
    /// All but `cropForeground`, which cannot be done without the voxels.
    ByHeaders,
}

/// Takes a volume that has been through its steps: its field's number, its voxels and its affine.
pub(super) type Deliver<'d> = &'d mut dyn FnMut(usize, &mut LazyTensor<'_>, Option<Affine>) -> Result<()>;

impl SubjectSteps {
    /// Binds at most `count` steps of `phase` to a subject's `volumes`. The field `first` is the first output.
    fn bind(&self, (phase, count): (Phase, usize), volumes: &[Outline], first: usize) -> Result<Program> {
        let mut inputs = Vec::new();
        for ((volume, name), &role) in volumes.iter().zip(&self.names).zip(&self.roles) {
            let size = spaces::size_of(name, &volume.shape)?;
            // Volumes that lie alike but for rounding get one affine, so that their steps give them one grid.
            let is_twin = |other: &&Outline| {
                other.shape.get(1..) == Some(&size)
                    && other.affine.is_some_and(|theirs| volume.affine.is_none_or(|own| space::agree(&theirs, &own)))
            };
            let affine = volumes.iter().find(is_twin).and_then(|twin| twin.affine).or(volume.affine);
            inputs.push(Outline { affine, ..volume.clone() }.schema(name, role));
        }
        let names = |fields: &[usize]| fields.iter().map(|&at| inputs[at].name.clone()).collect::<Vec<Arc<str>>>();
        let is_meant = |(entry, _): &(Entry, u32)| match phase {
            Phase::All => true,
            Phase::Fixed | Phase::Random => entry.is_late == (phase == Phase::Random),
            Phase::ByHeaders => !entry.step.is::<CropForeground>(),
        };
        // The stage 0 is the flips', and the sampler draws from the stream 1.
        let link = |(entry, stage_index): (Entry, u32)| Link::Transform {
            stage_index,
            fields: names(&entry.fields),
            steps: [entry.step].into(),
        };
        let mut links: Vec<_> = self.entries()?.into_iter().zip(2..).filter(is_meant).take(count).map(link).collect();
        let order: Vec<_> = [first].into_iter().chain((0..inputs.len()).filter(|&at| at != first)).collect();
        let flips =
            order.iter().map(|&at| Link::Transform { stage_index: 0, fields: names(&[at]), steps: self.flips.clone() });
        links.extend(flips.filter(|_| phase != Phase::Fixed).chain([Link::Select(names(&order))]));
        Chain::from(links).bind(inputs)
    }

    /// What `volumes` come out as by their headers, and for each the most bytes that its steps need. The flag says whether
    /// some of them must be in memory together.
    pub fn outline(&self, volumes: &[Outline]) -> Result<(Vec<Outline>, Vec<u64>, bool)> {
        let (mut needs, mut is_first) = (vec![0; volumes.len()], vec![true; volumes.len()]);
        let (mut program, mut count) = (self.bind((Phase::ByHeaders, 0), volumes, 0)?, 0);
        for Entry { fields, step, .. } in self.entries()? {
            count += usize::from(!step.is::<CropForeground>());
            let before = core::mem::replace(&mut program, self.bind((Phase::ByHeaders, count), volumes, 0)?);
            for at in fields {
                let (old, new) = (&before.outputs[at], &program.outputs[at]);
                let [old_bytes, new_bytes] = [old, new].map(|own| own.bytes().unwrap_or(0) as u64);
                // Each change to the values but the last is carried out on the whole volume, as is each change to the grid.
                let carried = if core::mem::take(&mut is_first[at]) { 0 } else { old_bytes };
                let made = if reach(&step) == Reach::Values && !step.0.is_random() { 0 } else { new_bytes };
                needs[at] += step.0.scratch_bytes() * old_bytes / old.dtype.size() as u64 + carried + made;
            }
        }
        let are_tied = program.groups.len() < volumes.len() || self.crops_foreground();
        Ok((program.outputs.iter().map(Outline::of).collect(), needs, are_tied))
    }

    /// Takes a subject's `volumes` through the steps of `phase`, and delivers the field `first` before the others. Only volumes
    /// that a step needs together are in memory together. Files are read into `rooms`, and leave their memory there.
    pub fn apply(
        &self,
        (phase, key): (Phase, Key),
        (volumes, first): (&[Stored<'_>], usize),
        rooms: &mut Vec<Buffer>,
        deliver: Deliver<'_>,
    ) -> Result<()> {
        let outlines = volumes.iter().map(Stored::outline).collect::<Result<Vec<_>>>()?;
        let program = self.bind((phase, usize::MAX), &outlines, first)?;
        for group in &program.groups {
            let mut read = Vec::from_iter(volumes.iter().map(|_| None));
            for member in &group.members {
                if let Stored::File(name, bytes) = volumes[member.input] {
                    read[member.input] =
                        Some(voxels_in(bytes, rooms.pop().unwrap_or_default()).map_err(|error| error.in_file(name))?);
                }
            }
            let load = |input: usize| match (&volumes[input], &read[input]) {
                (Stored::Array(array, _), _) => Ok(array.clone()),
                (_, read) => read
                    .as_ref()
                    .map(|(values, view, _)| (&values[..], view.clone()))
                    .ok_or_else(|| error!(Crashed, "a volume was not read")),
            };
            let mut tensors = Vec::from_iter(group.members.iter().map(|_| LazyTensor::default()));
            let evaluated = group.evaluate(key, &load, &mut tensors, &mut |output, tensor| {
                let affine = tensor.affine.or(program.outputs[output].affine.as_deref().copied());
                deliver(program.sources[output], tensor, affine)
            });
            drop(tensors);
            rooms.extend(read.into_iter().flatten().map(|(values, ..)| values));
            evaluated.map_err(|failed| failed.error)?;
        }
        Ok(())
    }
}
