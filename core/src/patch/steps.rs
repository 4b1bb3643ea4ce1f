//! Turns the steps that are given for each of a subject's fields into one chain, in which its volumes move together.

use alloc::{string::String, vec, vec::Vec};

use super::subject::{Outline, refuse_taken, role_of};
use crate::{
    Result,
    definition::OneOrMore,
    ensure, error,
    schema::Role,
    step::{ResultType, Step},
    transform::{
        Cast, CropForeground, CropOrPad, OneHot, RandomAffine, RandomFlip, Reorient, Resample, Reshape, Sampling,
    },
};

/// Steps for the whole volumes of some fields.
pub type VolumeSteps = Vec<(String, OneOrMore<Step>)>;

/// What a step does to a volume's grid.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Values,
    /// It takes that of another field.
    Like,
    /// It changes it, in a way that follows from the grid alone.
    Grid,
    /// It must have all volumes at once.
    Subject,
}

pub(super) fn reach(step: &Step) -> Reach {
    match step.options_as::<Resample>() {
        Some(Resample { like: Some(_), .. }) => Reach::Like,
        Some(_) => Reach::Grid,
        None if step.is::<Reorient>() || step.is::<CropOrPad>() => Reach::Grid,
        None if step.is::<CropForeground>() || step.is::<RandomAffine>() => Reach::Subject,
        None => Reach::Values,
    }
}

fn moves(step: &Step) -> bool {
    matches!(reach(step), Reach::Grid | Reach::Subject)
}

/// Whether `step` states a fill, and whether it blends voxels. That is `None` where it is left to the field's role.
fn manner(step: &Step) -> (bool, Option<bool>) {
    let blends = |sampling: Option<Sampling>| sampling.map(|own| own == Sampling::Bilinear);
    match (step.options_as::<Resample>(), step.options_as::<RandomAffine>()) {
        (Some(own), _) => (own.fill.is_some_and(|fill| fill != 0.0), blends(own.interpolation)),
        (_, Some(own)) => {
            (own.fill.iter().flat_map(|fill| &fill.0).any(|fill| *fill != 0.0), blends(own.interpolation))
        }
        _ => (step.options_as().is_some_and(|own: &CropOrPad| own.fill != 0.0), Some(false)),
    }
}

/// One step, and the fields that it lists.
pub(super) struct Entry {
    pub fields: Vec<usize>,
    pub step: Step,
    /// It is random, or follows a step that is.
    pub is_late: bool,
}

/// The fields of every subject, each with its steps.
#[derive(Clone)]
pub(super) struct SubjectSteps {
    pub names: Vec<String>,
    pub roles: Vec<Role>,
    /// As they were given, without the flips, which come last.
    pub steps: Vec<Vec<Step>>,
    pub flips: Vec<Step>,
}

fn are_alike<'a>(these: impl Iterator<Item = &'a Step>, those: impl Iterator<Item = &'a Step>) -> bool {
    these.map(Step::to_json).eq(those.map(Step::to_json))
}

impl SubjectSteps {
    /// Its roles have yet to be [decided](Self::decide_roles).
    pub fn new(names: Vec<String>, transforms: &VolumeSteps) -> Result<Self> {
        ensure!(
            !names.is_empty(),
            InvalidData,
            "a subject needs at least one volume (a string names a file only if it has a slash or an extension)"
        );
        names.iter().enumerate().try_for_each(|(at, name)| refuse_taken(name, &names[..at]))?;
        let mut all = Self {
            roles: vec![Role::Values; names.len()],
            steps: vec![Vec::new(); names.len()],
            names,
            flips: Vec::new(),
        };
        for (name, OneOrMore(steps)) in transforms {
            let (at, steps) =
                (all.find("transform", name)?, steps.iter().cloned().map(Step::checked).collect::<Result<Vec<_>>>()?);
            let (flips, others): (Vec<_>, Vec<_>) = steps.into_iter().partition(Step::is::<RandomFlip>);
            ensure!(
                flips.is_empty() || all.flips.is_empty() || are_alike(flips.iter(), all.flips.iter()),
                InvalidOption,
                "\"{name}\" has other flips than another field, but a subject's volumes move together"
            );
            let spares_channels =
                flips.iter().filter_map(Step::options_as).all(|flip: &RandomFlip| !flip.axes.0.contains(&0));
            ensure!(spares_channels, InvalidOption, "a volume's axis 0 is its channels: x, y and z are 1, 2 and 3");
            let keeps_axes = !others.iter().any(|step| step.is::<Reshape>() || step.is::<OneHot>());
            ensure!(
                keeps_axes,
                InvalidOption,
                "a step changes the shape of \"{name}\" but not its affine: apply it to the patches"
            );
            if !flips.is_empty() {
                all.flips = flips;
            }
            all.steps[at].extend(others);
        }
        Ok(all)
    }

    /// What [`new`](Self::new) makes the same from, with an entry for every field.
    pub fn to_options(&self) -> VolumeSteps {
        let with_flips =
            |(name, steps): (&String, &Vec<Step>)| (name.clone(), OneOrMore([&steps[..], &self.flips].concat()));
        self.names.iter().zip(&self.steps).map(with_flips).collect()
    }

    pub fn find(&self, option: &str, name: &str) -> Result<usize> {
        let found = self.names.iter().position(|other| other == name);
        found.ok_or_else(|| error!(InvalidOption, "{option} names \"{name}\", but a subject has {:?}", self.names))
    }

    /// Gives each field one role for all `subjects`. `labels` is the field whose labels a sampler goes by.
    pub fn decide_roles(&mut self, subjects: &[Vec<Outline>], labels: Option<&str>) {
        for (at, name) in self.names.iter().enumerate() {
            let has_intensities = self.steps[at].iter().any(|step| matches!(step.0.result_type(), ResultType::Float32));
            self.roles[at] = role_of(
                name,
                (labels == Some(name), has_intensities, self.names.len() == 1),
                subjects.iter().map(|volumes| &volumes[at]),
            );
        }
    }

    fn moves_grid(&self, at: usize) -> bool {
        self.steps[at].iter().any(moves)
    }

    /// The field that the others follow: the first that has steps which move its grid, and a scan before a mask.
    fn leader(&self) -> usize {
        let takes_another = |at: usize| self.steps[at].iter().any(|step| reach(step) == Reach::Like);
        (0..self.names.len())
            .min_by_key(|&at| (!self.moves_grid(at), takes_another(at), self.roles[at] == Role::Mask))
            .unwrap_or(0)
    }

    /// The field that `step` takes its grid from.
    fn model_of(&self, step: &Step) -> Result<Option<usize>> {
        let like = step.options_as().and_then(|resample: &Resample| resample.like.as_deref());
        like.map(|name| self.find("resample's like", name)).transpose()
    }

    /// The field whose grid, as it is stored, counts as the subject's own.
    pub fn anchor(&self) -> Result<usize> {
        let leader = self.leader();
        Ok(self.steps[leader].iter().find_map(|step| self.model_of(step).transpose()).transpose()?.unwrap_or(leader))
    }

    /// Refuses a `step` that may do to the field `at` what was not meant for it. It may be the field's own, or else the leader's.
    fn check_suits(&self, at: usize, step: &Step, is_own: bool) -> Result<()> {
        let (name, kind, (has_fill, blends)) = (&self.names[at], step.0.spec().name, manner(step));
        ensure!(
            is_own || !has_fill || self.roles[at] == Role::Mask,
            InvalidOption,
            "\"{name}\" would get the fill of another field's {kind}: give it the steps that move it too"
        );
        ensure!(
            self.roles[at] != Role::Values || blends == Some(false) || (is_own && blends == Some(true)),
            InvalidOption,
            "\"{name}\" may be a scan, whose voxels {kind} blends, or a mask, whose labels it must keep: name it so, as in \"image\" or \
             \"{name}_mask\", or give it a {kind} of its own with an interpolation"
        );
        Ok(())
    }

    /// How many of the leader's moves come before the step `number` of field `at`, which has none of its own. It stands where
    /// the leader has the same step, or else where the leader has all of its steps on values.
    fn moves_before(&self, (at, number, step): (usize, usize, &Step), leader: usize) -> Result<usize> {
        let leading = &self.steps[leader];
        let count = |end: usize| leading[..end].iter().filter(|step| moves(step)).count();
        let places = Vec::from_iter((0..leading.len()).filter(|&own| reach(&leading[own]) == Reach::Values));
        let name = step.0.spec().name;
        match (places.get(number), &places[..]) {
            (Some(&place), _) if leading[place].0.spec().name == name => Ok(count(place)),
            (_, &[first, .., last]) | (_, &[first @ last]) if count(first) == count(last) => Ok(count(first)),
            _ if step.is::<Cast>() || self.roles[at] == Role::Mask => Ok(count(leading.len())),
            _ => Err(error!(
                InvalidOption,
                "\"{}\" is moved by the steps of \"{}\", but its {name} could come before or after them: give it those steps too",
                self.names[at],
                self.names[leader]
            )),
        }
    }

    /// The steps of field `at`. One that has none to move its grid takes the leader's, after any `resample` with `like`.
    fn steps_of(&self, at: usize, leader: usize) -> Result<Vec<&Step>> {
        let (own, leading, is_shared) =
            (&self.steps[at], &self.steps[leader], |step: &&Step| reach(step) == Reach::Subject);
        own.iter().try_for_each(|step| self.check_suits(at, step, true))?;
        if self.moves_grid(at) {
            ensure!(
                are_alike(own.iter().filter(is_shared), leading.iter().filter(is_shared)),
                InvalidOption,
                "\"{}\" and \"{}\" differ in cropForeground or randomAffine, but a subject's volumes move together: give the \
                 steps that move them for one field, or alike for both",
                self.names[at],
                self.names[leader]
            );
            return Ok(own.iter().collect());
        }
        let (early, late) =
            own.split_at(own.iter().rposition(|step| reach(step) == Reach::Like).map_or(0, |last| last + 1));
        // With `like` it takes the grid as the leader's first steps leave it.
        let all = Vec::from_iter(leading.iter().filter(|step| moves(step)));
        let mut done = all.iter().take_while(|step| !early.is_empty() && !is_shared(step)).count();
        all[done..].iter().try_for_each(|step| self.check_suits(at, step, false))?;
        let (mut steps, first) =
            (Vec::from_iter(early), early.iter().filter(|step| reach(step) == Reach::Values).count());
        for (number, step) in (first..).zip(late) {
            let until = if done < all.len() { self.moves_before((at, number, step), leader)?.max(done) } else { done };
            steps.extend(all[core::mem::replace(&mut done, until)..until].iter().chain([&step]));
        }
        steps.extend(&all[done..]);
        Ok(steps)
    }

    /// Every step but the flips, in the order in which they apply.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let (leader, all, mut entries) = (self.leader(), Vec::from_iter(0..self.names.len()), Vec::new());
        let lists = all.iter().map(|&at| self.steps_of(at, leader)).collect::<Result<Vec<_>>>()?;
        let mut is_drawn = vec![false; all.len()];
        let mut add = |fields: Vec<usize>, step: Step| {
            let is_late = step.0.is_random() || fields.iter().any(|&at| is_drawn[at]);
            fields.iter().for_each(|&at| is_drawn[at] = is_late);
            entries.push(Entry { fields, step, is_late });
        };
        let mut shared = lists[leader].iter().filter(|step| reach(step) == Reach::Subject);
        for round in 0.. {
            let own = |at: usize| lists[at].split(|step| reach(step) == Reach::Subject).nth(round).unwrap_or_default();
            let follows = |at: &&usize| own(**at).iter().any(|step| reach(step) == Reach::Like);
            for &at in all.iter().filter(|at| !follows(at)).chain(all.iter().filter(follows)) {
                for &step in own(at) {
                    let model = self.model_of(step)?;
                    if let Some(model) = model.filter(|&model| model != at && follows(&&model)) {
                        let (name, model) = (&self.names[at], &self.names[model]);
                        return Err(error!(
                            InvalidOption,
                            "\"{name}\" is to be like \"{model}\", which is like another: name that one for both"
                        ));
                    }
                    add([at].into_iter().chain(model.filter(|&model| model != at)).collect(), step.clone());
                }
            }
            match shared.next().map(|&step| (step, step.options_as::<CropForeground>())) {
                Some((_, Some(crop))) => {
                    let source = crop.source.clone().or_else(|| Some(self.names[leader].clone()));
                    add(all.clone(), CropForeground { source, ..*crop }.into());
                }
                Some((step, None)) => add(all.clone(), step.clone()),
                None => break,
            }
        }
        Ok(entries)
    }

    /// Whether any step but a flip draws random numbers.
    pub fn draws_beyond_flips(&self) -> bool {
        self.steps.iter().flatten().any(|step| step.0.is_random())
    }

    /// Whether the size of its volumes depends on their voxels.
    pub fn crops_foreground(&self) -> bool {
        self.steps.iter().flatten().any(Step::is::<CropForeground>)
    }
}
