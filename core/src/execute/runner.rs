//! Carries out tasks. It is immutable, so any number of threads use one at once with no lock.

use alloc::{sync::Arc, vec::Vec};
use core::ops::Deref;

use super::{placement::Placement, run::Run, transport::Transport};
use crate::{
    Result,
    dataset::Dataset,
    options::{DataLoaderOptions, Environment, FullDataLoaderOptions, Pad},
    random::{Key, Purpose},
    schedule::{Outcome, Setup, Ticket, Work},
    tensor::Field,
};

/// A dataset made ready for one loader.
pub struct Runner {
    setup: Arc<Setup>,
    /// Each thread's own dataset.
    copies: Vec<Dataset>,
    /// Set where rows can be written straight into their batch.
    pub(super) placement: Option<Placement>,
    transport: Option<Transport>,
}

impl Runner {
    /// Resolves the options and checks them against the data, and makes each worker's copy of that.
    pub fn new(dataset: &Dataset, mut options: DataLoaderOptions, host: &Environment) -> Result<Self> {
        for Pad { field, padding } in options.pad.iter_mut().flatten() {
            if padding.mask_axis.is_none() && dataset.holds_sound(field)? {
                padding.mask_axis = Some((-1).into());
            }
        }
        let bucketed = options.bucket.as_ref().map(|bucket| dataset.bucketed(bucket)).transpose()?;
        let dataset = bucketed.as_ref().unwrap_or(dataset);
        let options = FullDataLoaderOptions::new(options, &dataset.traits(), host)?;
        let setup = Arc::new(Setup::new(dataset, options)?);
        let mut placement = Placement::new(&setup);
        Ok(Self {
            copies: (0..setup.options().threads).map(|_| dataset.for_worker()).collect::<Result<_>>()?,
            transport: Transport::new(&setup, placement.as_mut())?,
            placement,
            setup,
        })
    }

    /// What it shares with its scheduler.
    pub fn setup(&self) -> &Arc<Setup> {
        &self.setup
    }

    /// Set where the workers share no memory with the loader.
    pub fn transport(&self) -> Option<&Transport> {
        self.transport.as_ref()
    }

    /// Changes the stacked `fields` of the batch whose first row has this seed, epoch and position.
    pub(super) fn apply_batch_steps(
        &self,
        fields: &mut [Field],
        (seed, epoch, position): (u64, u64, u64),
    ) -> Result<()> {
        if !self.options().batch_steps || fields.is_empty() {
            return Ok(());
        }
        // The ranks of a stream may count their positions each for itself.
        self.dataset()
            .apply_batch_steps(fields, Key::new(Purpose::Batch, seed, epoch).with(position).with(self.options().rank))
    }

    /// Does a task of [`Lane::Worker`](crate::schedule::Lane::Worker), or goes on with one of the caller's lane whose
    /// [need](super::Need) the host has met.
    pub fn run(&self, ticket: &Ticket, work: Work) -> Outcome {
        let dataset = ticket.worker_id.and_then(|worker_id| self.copies.get(worker_id)).unwrap_or(self.dataset());
        Run { runner: self, ticket, dataset }.work(work).unwrap_or_else(Outcome::Failed)
    }
}

impl Deref for Runner {
    type Target = Setup;

    fn deref(&self) -> &Setup {
        &self.setup
    }
}
