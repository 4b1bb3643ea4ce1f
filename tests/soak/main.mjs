// After a warm-up, each host takes a million batches, leaves 1,000 epochs early, and opens and closes 200 loaders. Its
// memory, threads and descriptors must then be as they were. Last come 200 cold starts under load. Usage: main.mjs [HOST...]
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, readdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { compile } from "../bench/programs.mjs";
import { launch, withPage } from "../support/chromium.mjs";
import { ROOT, inProcess, run } from "../support/node.mjs";

const PHOTO = `${ROOT}/tests/images/cat/baseline.jpg`;
/** A leak of 16 bytes a batch is more than this. */
const MOST_GROWTH_BYTES = 15e6;

const inTime = (promise, seconds) =>
  Promise.race([
    promise,
    new Promise((_, reject) => setTimeout(reject, 1000 * seconds, new Error("it hangs")).unref()),
  ]);

function usage(pid) {
  const bytes = 1024 * readFileSync(`/proc/${pid}/status`, "utf8").match(/RssAnon:\s*(\d+)/)[1];
  // A browser starts and ends threads of its own pool as it likes.
  const names = readdirSync(`/proc/${pid}/task`).map((task) => readFileSync(`/proc/${pid}/task/${task}/comm`, "utf8"));
  return {
    bytes,
    threads: names.filter((name) => !name.startsWith("ThreadPool")).length,
    descriptors: readdirSync(`/proc/${pid}/fd`).length,
  };
}

async function staysFlat(host, pid, half) {
  await inTime(half(), 900);
  const before = usage(pid);
  await inTime(half().then(half), 1800);
  const after = usage(pid);
  console.log(
    `${host}: ${Object.keys(before)
      .map((name) => `${name} ${before[name]} → ${after[name]}`)
      .join(", ")}`,
  );
  assert.ok(
    after.bytes < before.bytes + MOST_GROWTH_BYTES &&
      after.threads <= before.threads &&
      after.descriptors <= before.descriptors,
  );
}

async function asChild(host, command, args) {
  const child = spawn(command, args, { cwd: ROOT, stdio: ["pipe", "pipe", "inherit"] });
  const ended = once(child, "exit");
  const half = () => {
    child.stdin.write("\n");
    return Promise.race([once(child.stdout, "data"), ended.then(() => assert.fail(`${host} ended`))]);
  };
  await staysFlat(host, child.pid, half).finally(() => child.kill());
}

async function coldStarts(host, start) {
  const burners = Array.from({ length: availableParallelism() }, () => spawn("sh", ["-c", "while :; do :; done"]));
  try {
    for (let count = 0; count < 200; count++) await inTime(start(), 60);
  } finally {
    for (const burner of burners) burner.kill();
  }
  console.log(`${host}: 200 cold starts`);
}

const firstEpoch = async () => {
  const { DataLoader, fromArrays } = await import("batchline");
  const loader = await DataLoader.create(await fromArrays({ i: [5] }), { workers: 3 });
  for await (const { fields } of loader) return `${loader.mode} ${fields.i.data}`;
};

const HOSTS = {
  async c() {
    const program = compile("tests/soak/soak.cpp");
    await asChild("C", program, [PHOTO]);
    await coldStarts("C", () => run(program, [PHOTO], { input: "", timeout: 60_000 }));
  },
  async node() {
    const program =
      'const { half } = await import("./tests/soak/rounds.mjs"); process.stdin.on("data", () => half().then(() => console.log("done")));';
    // Left to itself, V8 doubles its young generation at some point, which would look like a leak.
    const flags = ["--expose-gc", "--min-semi-space-size=8", "--max-semi-space-size=8", "--input-type=module"];
    await asChild("Node", process.execPath, [...flags, "-e", program]);
    await coldStarts("Node", () => assert.equal(inProcess(firstEpoch), "threads 5"));
  },
  async chromium() {
    const browser = await launch(["--js-flags=--expose-gc"]);
    try {
      for (const isolated of [true, false]) {
        await withPage(browser, { isolated }, async (page) => {
          await page.evaluate(() => import("/tests/soak/rounds.mjs"));
          const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
          const [{ id }] = processInfo.filter(({ type }) => type === "renderer").sort((a, b) => b.cpuTime - a.cpuTime);
          const half = () => page.evaluate(async () => (await import("/tests/soak/rounds.mjs")).half());
          await staysFlat(`Chromium ${isolated ? "with" : "without"} COOP/COEP`, id, half);
        });
      }
      await withPage(browser, {}, (page) =>
        coldStarts("Chromium", async () =>
          assert.equal(await page.reload().then(() => page.evaluate(firstEpoch)), "threads 5"),
        ),
      );
    } finally {
      await browser.close();
    }
  },
};

for (const host of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(HOSTS)) await HOSTS[host]();
