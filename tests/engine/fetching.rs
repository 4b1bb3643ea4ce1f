//! How far the caller's thread fetches chunks ahead of the workers.

use batchline_core::{
    dataset::Dataset,
    definition::Sides,
    execute::{Need, Pending, Runner},
    file::{Files, Listing, Place, Reads},
    format::{Answer, IDENTITY, Opening, Progress, Reader, Want, write_nifti},
    patch::PatchQueue,
    schedule::{Scheduler, Taker},
    tensor::{Buffer, DType, Strings},
};

use crate::simulation::{HOST, options};

/// A queue of 100 subjects that only the caller can read, and that each have `volume` for their file.
fn remote_queue(volume: &[u8]) -> Dataset {
    let listing = Listing { fields: vec!["x".into()], counts: vec![None; 100], ..Listing::default() };
    let files = Files::new(Strings::collect(["file"; 100]).unwrap(), Place::Caller { number: 0, gap_bytes: 0 });
    let mut opening = Opening::new(files.with_listing(listing), |io| PatchQueue::new(Sides([1; 3]), 100, 1).open(io));
    let mut answer = None;
    loop {
        answer = match opening.resume(answer).unwrap() {
            Progress::Done(queue) => return queue,
            Progress::Wants(Want::Pause) => None,
            Progress::Wants(Want::Size { .. }) => Some(Answer::Size(volume.len() as u64)),
            Progress::Wants(Want::Bytes { range, .. }) => Some(Answer::Bytes(
                batchline_core::tensor::Buffer::copied(&volume[range.start as usize..range.end as usize]).unwrap(),
            )),
        };
    }
}

#[test]
fn it_stays_a_little_ahead_and_goes_further_once_a_worker_has_run_dry() {
    let volume = write_nifti(DType::Uint8, &[1, 2, 2, 2], &[7; 8], &IDENTITY).unwrap();
    let data = remote_queue(&volume);
    let runner = Runner::new(&data, options().workers(2).shuffle(true), &HOST).unwrap();
    let mut scheduler = Scheduler::new(runner.setup().clone());
    scheduler.poll(0);
    let mut drain = |taker: Taker| {
        let one = || {
            let mut task = scheduler.take(taker, 0)?;
            let reads =
                Pending::of(&mut task.work).filter(|pending| pending.need() == Need::Fetch).and_then(Pending::reads);
            reads.into_iter().flat_map(Reads::files_mut).for_each(|read| read.bytes = Some(Buffer::copied(&volume)));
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
