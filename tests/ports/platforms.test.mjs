// The C library beyond x86-64 Linux. Rust's standard library is compiled from its source for each target.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { CASES, GOLDEN } from "../support/golden.mjs";
import { ROOT, run } from "../support/node.mjs";

const OUT = `${ROOT}/target/ports`;
mkdirSync(OUT, { recursive: true });
const env = { ...process.env, RUSTC_BOOTSTRAP: "1", CARGO_UNSTABLE_BUILD_STD: "std" };
const tool = (command, ...args) => run(command, args, { env, timeout: 1_800_000 });

/** Builds and installs the library with CMake alone, and gives its prefix. */
function install(target, system, compiler, ...flags) {
  const [build, prefix] = [`${OUT}/${target}/build`, `${OUT}/${target}/prefix`];
  const settings = { CMAKE_SYSTEM_NAME: system, CMAKE_C_COMPILER: compiler, BATCHLINE_RUST_TARGET: target };
  tool(
    "cmake",
    "-S",
    ".",
    "-B",
    build,
    ...Object.entries(settings).map(([name, value]) => `-D${name}=${value}`),
    ...flags,
  );
  tool("cmake", "--build", build);
  tool("cmake", "--install", build, "--prefix", prefix);
  return prefix;
}

test("64-bit Arm gives the golden digests, with its vector instructions", () => {
  const prefix = install("aarch64-unknown-linux-gnu", "Linux", "aarch64-linux-gnu-gcc");
  const [program, library] = [`${OUT}/golden-arm`, `${prefix}/lib/libbatchline.so`];
  tool("aarch64-linux-gnu-gcc", "-O2", `-I${prefix}/include`, "tests/native/golden.c", library, "-o", program);
  // Shuffles of bytes, and saturating narrowing, are what the decoder and the resizer are made of.
  const count = (name) => tool("sh", "-c", `aarch64-linux-gnu-objdump -d ${library} | grep -c '\t${name}\t'`);
  for (const instruction of ["tbl", "sqxtun"]) assert.ok(count(instruction) > 10, instruction);
  const emulated = ["-L", "/usr/aarch64-linux-gnu", "-E", `LD_LIBRARY_PATH=${prefix}/lib`, program];
  for (const name of Object.keys(CASES)) {
    for (const workers of ["0", "2"])
      assert.equal(tool("qemu-aarch64", ...emulated, name, workers, ROOT), GOLDEN[name], name);
  }
});

test("for Windows with MinGW, both libraries build and a C++ program links with each. Nothing is run", () => {
  const [c, cpp] = ["gcc", "g++"].map((name) => `x86_64-w64-mingw32-${name}-posix`);
  Object.assign(env, { CARGO_PROFILE_RELEASE_OPT_LEVEL: "0", CARGO_PROFILE_RELEASE_LTO: "off" });
  const prefix = install("x86_64-pc-windows-gnu", "Windows", c, "-DBATCHLINE_FEATURES=csv");
  const programs = ["batchline", "static"].map(
    (library) => `add_executable(with_${library} ${ROOT}/bindings-c/examples/replay_buffer.cpp)
      target_link_libraries(with_${library} batchline::${library})`,
  );
  const lines = ["cmake_minimum_required(VERSION 3.16)", "project(user CXX)", "find_package(batchline REQUIRED)"];
  writeFileSync(`${OUT}/CMakeLists.txt`, [...lines, ...programs].join("\n"));
  const settings = ["-DCMAKE_SYSTEM_NAME=Windows", `-DCMAKE_CXX_COMPILER=${cpp}`, `-DCMAKE_PREFIX_PATH=${prefix}`];
  tool("cmake", "-S", OUT, "-B", `${OUT}/user`, ...settings);
  tool("cmake", "--build", `${OUT}/user`);
  assert.match(tool("x86_64-w64-mingw32-objdump", "-p", `${OUT}/user/with_batchline.exe`), /DLL Name: batchline\.dll/);
});

for (const target of ["aarch64-apple-darwin", "x86_64-pc-windows-msvc"]) {
  test(`the Rust code passes the compiler's checks for ${target}. Nothing is linked or run`, () => {
    const check = `check --quiet --locked --package batchline-c --features c --target ${target}`;
    tool("cargo", ...check.split(" "), "--target-dir", `${OUT}/checks`);
  });
}
