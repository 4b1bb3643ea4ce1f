//! The golden digests, which the tests in C, Node, Chromium and on bare metal check too.

use batchline_tests::{
    golden::{Case, cases},
    golden_engine::{BATCHES, EMPTY_DIGEST, digested},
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
