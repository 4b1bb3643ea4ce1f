import assert from "node:assert/strict";
import { open } from "node:fs/promises";
import { createServer } from "node:http";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { fromIdx } from "batchline";
import { MNIST, bytesAt, fails } from "../support/helpers.mjs";

test("a path and an open file handle are read, and a folder is refused", async () => {
  const handle = await open(MNIST.y);
  for (const y of [fileURLToPath(MNIST.y), handle, handle]) assert.equal((await fromIdx({ y })).length, 10_000);
  await handle.close();
  await fails(fromIdx({ y: "tests" }), "IO", "tests: EISDIR");
});

test("a server's 404, HTML page or broken answer is an error that shows no secret of the URL", async (context) => {
  const labels = await bytesAt(MNIST.y);
  const server = createServer(({ url }, response) => {
    if (url.startsWith("/page")) response.end("<html>Sign in</html>");
    else if (url.startsWith("/cut"))
      response.writeHead(200, { "Content-Length": 10_008 }).write(labels.slice(0, 99), () => response.destroy());
    else response.writeHead(404).end();
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  context.after(() => server.close().closeAllConnections());
  const at = (path) => `http://127.0.0.1:${server.address().port}/${path}`;
  await fails(fromIdx({ y: at("gone?token=secret") }), "IO", `${at("gone")}: the server answered 404`);
  await fails(fromIdx({ y: at("page") }), "FORMAT", 'it starts with "<html>Sign in');
  await fails(fromIdx({ y: at("cut") }), "IO", at("cut"));
  const error = await fails(fromIdx({ y: at("gone").replace("//", "//user:secret@") }), "IO", at("gone"));
  assert.ok(!error.message.includes("secret"), error.message);
});
