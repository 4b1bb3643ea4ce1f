//! Several datasets in fixed shares.

use alloc::{sync::Arc, vec, vec::Vec};

use super::{
    Branch, Column, Dataset, Fingerprint, Follower, Kind, Source, Table, Vocabulary, check_length,
    index_map::{IndexMap, Segment},
    line_up::{check_rates, share_roles},
    preview::Preview,
    stream::{StreamSource, Streams},
};
use crate::{
    Result,
    definition::{MAX_EXACT, definition},
    ensure,
    sampler::{IndexedMix, Mixture},
    tensor::{Field, Tensor},
};

/// The field that says which of a mix's datasets a sample is from.
const SOURCE: &str = "source";

definition! {
    /// How datasets are mixed.
    pub struct MixOptions as "mix" () {
        /// Each dataset's share of the samples, in any unit. Unset, the shares are equal.
        weights: Option<Vec<f64>> = None,
    }
}

fn refuse_clash<'a>(mut names: impl Iterator<Item = &'a str>) -> Result<()> {
    ensure!(
        names.all(|name| name != SOURCE),
        InvalidData,
        "mix adds the field \"{SOURCE}\", but one of its datasets has that already: rename it there"
    );
    Ok(())
}

/// Adds the field [`SOURCE`] to a sample that the user's code has made.
pub(super) fn add_source(fields: &mut Vec<Field>, number: i32) -> Result<()> {
    refuse_clash(fields.iter().map(|field| &*field.name))?;
    fields.push(Field::new(SOURCE, Tensor::from_slice(&[number], &[])?));
    Ok(())
}

impl Branch {
    fn mark_source(&mut self, number: i32) -> Result<()> {
        let Some(table) = self.only_table() else {
            self.followers.push(Follower::MixSource(number));
            return Ok(());
        };
        refuse_clash(table.schema().iter().map(|field| &*field.name))?;
        let marks = Table::new(vec![Column::constant(SOURCE, Tensor::from_slice(&[number], &[])?, table.len())])?;
        let direct = Arc::new(IndexMap::Direct);
        self.source = Source::Table(Table::zipped(table.len(), &[(table, &direct, 0), (&marks, &direct, 0)])?);
        Ok(())
    }
}

impl Dataset {
    /// The samples of `datasets`, each in the share that its weight gives it.
    ///
    /// Samples gain the `int32` field `source`. The mix is a stream if one of the datasets is, and else it is indexed.
    pub fn mix(datasets: &[Self], options: &MixOptions) -> Result<Self> {
        ensure!(!datasets.is_empty(), InvalidOption, "mix needs at least one dataset");
        let (count, equal) = (datasets.len(), vec![1.0; datasets.len()]);
        let weights = options.weights.as_deref().unwrap_or(&equal);
        ensure!(weights.len() == count, InvalidOption, "mix has {count} datasets, but {} weights", weights.len());
        let mixture = Mixture::new(weights)?;
        let named =
            datasets.iter().find(|dataset| *dataset.vocabulary != Vocabulary::default()).unwrap_or(&datasets[0]);
        let (mut sources, mut previews, mut segments) = (Vec::<StreamSource>::new(), Vec::new(), Vec::new());
        let mut branches = Vec::new();
        for (number, dataset) in datasets.iter().enumerate() {
            let Streams { sources: mut own, previews: own_previews, index_map, .. } = dataset.as_member(number)?;
            let (first_index, first_shard) = sources.last().map_or((0, 0), |last| {
                (last.first_index.saturating_add(last.span()), last.first_shard + last.shard_count)
            });
            let first_branch = branches.len();
            sources.push(StreamSource { first_index, first_shard, first_branch, ..own.remove(0) });
            segments.push(Segment { first_index, first_branch, index_map });
            previews.extend(own_previews.into_iter().map(|preview| Preview { source: number, ..preview }));
            branches.extend(dataset.lined_up_with(named, "mix")?);
            branches[first_branch..].iter_mut().try_for_each(|branch| branch.mark_source(number as i32))?;
        }
        check_rates(&branches, "mix")?;
        share_roles(&mut branches, "mix")?;
        let fingerprint = Fingerprint::joined(11, datasets.iter().map(|dataset| &dataset.fingerprint))
            .extended(|key| mixture.fingerprint(key));
        if !datasets.iter().any(Self::is_stream) {
            let mix = Arc::new(IndexedMix { mixture, lens: sources.iter().map(StreamSource::span).collect() });
            let len = mix.len();
            ensure!(
                len <= MAX_EXACT,
                InvalidOption,
                "mix's weights are so far apart that an epoch would have more than {MAX_EXACT} samples"
            );
            return named.with_index_map(len, IndexMap::Mixed { mix, segments }, branches, fingerprint);
        }
        check_length(sources.iter().map(StreamSource::span).fold(0, u64::saturating_add))?;
        let (mixture, index_map) = (Some(Arc::new(mixture)), Arc::new(IndexMap::Joined(segments)));
        let kind = Kind::Stream(Arc::new(Streams { sources, mixture, previews, index_map }));
        Ok(Self { kind, branches, fingerprint, ..named.clone() })
    }

    /// What this dataset is as the member `number` of a mix.
    fn as_member(&self, number: usize) -> Result<Streams> {
        self.refuse_batch_steps("mix")?;
        let streams = self.as_stream("mix")?;
        ensure!(
            streams.mixture.is_none(),
            InvalidOption,
            "mix's dataset {number} is a mix of streams itself: give all their datasets to one mix"
        );
        ensure!(self.len() != Some(0), InvalidOption, "mix's dataset {number} has no samples");
        Ok(streams)
    }
}
