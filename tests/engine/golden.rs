//! The golden digests, which the tests in C, Node, Chromium and on bare metal check too.

use batchline_tests::{
    golden::{Case, cases},
    golden_engine::{BATCHES, EMPTY_DIGEST, digested, with_byte},
};

use crate::simulation::Sim;

#[test]
fn every_mode_gives_the_golden_digests_in_any_order_of_completion() {
    for Case { name, dataset, options, digest } in cases() {
        for (workers, isolated) in [(0, false), (3, false), (3, true)] {
            let mut sim = Sim::new(&dataset, options.clone().workers(workers).isolated(isolated)).jittered(1);
            let batches = std::iter::repeat_with(|| sim.next().unwrap()).flatten().take(BATCHES);
            assert_eq!(batches.fold(EMPTY_DIGEST, |hash, batch| digested(hash, &batch)), digest, "{name}");
        }
    }
}

/// A release may move resized pixels by a level, and with them that case's digest. Its order must stay all the same.
#[test]
fn the_images_come_in_their_released_order() {
    let Case { dataset, options, .. } = cases().find(|case| case.name == "images").unwrap();
    let mut sim = Sim::new(&dataset, options);
    let batches = std::iter::repeat_with(|| sim.next().unwrap()).flatten().take(BATCHES);
    let bytes = batches.flat_map(|batch| batch.indices.to_vec()).flat_map(u64::to_le_bytes);
    assert_eq!(bytes.fold(EMPTY_DIGEST, with_byte), 0x70a7_2305);
}
