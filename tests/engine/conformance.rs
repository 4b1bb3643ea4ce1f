//! Answers that were recorded from libtorch and PyTorch, in the folder that `BATCHLINE_CONFORMANCE_DIR` names.

use std::{env, fs, io::Write, path::Path, time::Duration};

use batchline_core::options::{Count, DataLoaderOptions, FullDataLoaderOptions};
use serde_json::{Value, json};

use crate::{
    data::numbers,
    simulation::{HOST, Sim, options},
};

fn cases(name: &str) -> Vec<Value> {
    let Some(folder) = env::var_os("BATCHLINE_CONFORMANCE_DIR") else {
        // The test harness would swallow `eprintln!`.
        std::io::stderr()
            .write_all(format!("SKIPPED {name}: BATCHLINE_CONFORMANCE_DIR is not set\n").as_bytes())
            .unwrap();
        return Vec::new();
    };
    let oracle: Value =
        serde_json::from_slice(&fs::read(Path::new(&folder).join("oracles").join(name)).unwrap()).unwrap();
    let cases = oracle.as_array().unwrap().clone();
    assert!(!cases.is_empty());
    cases
}

#[test]
fn options_coalesce_as_libtorchs_do() {
    for case in cases("libtorch_options.json") {
        let (given, expected) = (&case["in"], &case["out"]);
        let asked = DataLoaderOptions {
            batch_size: given["batch_size"].as_u64(),
            workers: given["workers"].as_u64().map(Count::Exactly),
            max_jobs: given["max_jobs"].as_u64().map(Count::Exactly),
            timeout: given["timeout_ms"].as_u64().map(Duration::from_millis),
            enforce_ordering: given["enforce_ordering"].as_bool(),
            drop_last: given["drop_last"].as_bool(),
            ..options()
        };
        // libtorch takes these, and then dies or ignores the option.
        let has_workers = expected["workers"] != 0;
        let refused = expected["batch_size"] == 0
            || (has_workers && expected["max_jobs"] == 0)
            || (!has_workers && !expected["timeout_ms"].is_null());
        let resolved = FullDataLoaderOptions::new(asked, &numbers(1).traits(), &HOST).ok().map(|full| {
            json!({
                "batch_size": full.batch_size,
                "workers": full.workers,
                "max_jobs": full.max_jobs,
                "timeout_ms": full.timeout.map(|timeout| timeout.as_millis() as u64),
                "enforce_ordering": full.enforce_ordering,
                "drop_last": full.drop_last,
            })
        });
        assert_eq!(resolved.as_ref(), (!refused).then_some(expected), "{case}");
    }
}

fn loader(case: &Value, options: DataLoaderOptions) -> batchline_core::Result<Sim> {
    let options = options.batch_size(case["batch"].as_u64().unwrap_or(0)).drop_last(case["drop_last"] == true);
    Sim::try_new(&numbers(case["size"].as_u64().unwrap()), options.workers(2))
}

#[test]
fn batches_equal_pytorchs_batch_sampler() {
    for case in cases("torch_batch_sampler.json") {
        match loader(&case, options()) {
            Ok(mut sim) => assert_eq!(json!([sim.scheduler.len(), sim.epoch()]), json!([case["len"], case["batches"]])),
            Err(_) => assert!(case.get("error").is_some(), "{case}"),
        }
    }
}

#[test]
fn ranks_equal_pytorchs_distributed_sampler() {
    // batchline has one `drop_last`, which is both of PyTorch's together.
    let cases = cases("torch_distributed_sampler.json");
    for case in cases.iter().filter(|case| case["sampler_drop_last"] == case["drop_last"]) {
        let ranks = options().rank(case["rank"].as_u64().unwrap()).world_size(case["world"].as_u64().unwrap());
        let mut sim = loader(case, ranks).unwrap();
        assert_eq!(json!([sim.scheduler.len(), sim.epoch()]), json!([case["len"], case["batches"]]), "{case}");
    }
}
