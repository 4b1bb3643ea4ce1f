//! How far the caller's thread fetches units ahead of the workers.

use std::sync::Arc;

use batchline_core::{
    Result,
    dataset::{ChunkedDataset, Context, Dataset},
    file::{Extent, Files, Place, Reads},
    options::FullDataLoaderOptions,
    prefetch::{Runner, Scheduler, Taker},
    tensor::{Buffer, Field, Sample, Strings},
};

use crate::simulation::{HOST, options};

struct Remote(Arc<Files>);

impl ChunkedDataset for Remote {
    fn load(&self, _: u64, _: &mut Context<'_>) -> Result<Vec<Sample>> {
        Ok(vec![vec![Field::text("x", "")].into()])
    }

    fn files(&self) -> Option<&Files> {
        Some(&self.0)
    }

    fn reads(&self, _: u64) -> Reads {
        Reads::plan(vec![Extent { files: &self.0, file: 0, range: None }])
    }
}

#[test]
fn it_stays_a_little_ahead_and_goes_further_once_a_worker_has_run_dry() {
    let files = Files::new(Strings::collect(["file"]).unwrap(), Place::Caller { number: 0, gap_bytes: 0 });
    let data = Dataset::chunked(Remote(Arc::new(files)), &[1; 100], Some(100)).unwrap();
    let options = FullDataLoaderOptions::new(options().workers(2).shuffle(true), &data.traits(), &HOST).unwrap();
    let runner = Arc::new(Runner::new(&data, options).unwrap());
    let mut scheduler = Scheduler::new(runner.clone());
    scheduler.poll(0);
    let mut drain = |taker: Taker| {
        let one = || {
            let mut task = scheduler.take(taker, 0)?;
            let reads = task.work.reads().filter(|_| taker == Taker::Caller);
            reads.into_iter().flat_map(Reads::files_mut).for_each(|read| read.bytes = Some(Ok(Buffer::default())));
            let outcome = runner.run(&task.ticket, task.work);
            scheduler.hand_back(task.ticket, outcome, 0);
            Some(())
        };
        std::iter::from_fn(one).count()
    };
    let fetched = [(); 3].map(|()| {
        drain(Taker::Worker(0));
        drain(Taker::Caller)
    });
    assert_eq!(fetched, [4, 16, 64]);
}
