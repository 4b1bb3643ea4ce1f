// Opens a page in headless Firefox: the one that FIREFOX names, or firefox-esr. Nothing can drive it, so the page reports.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";

/** The page finds an address after its "#". This gives the JSON that it posts there. */
export async function reportFromFirefox(page) {
  const [inbox, profile] = [createServer().listen(0, "127.0.0.1"), mkdtempSync(`${tmpdir()}/batchline-`)];
  await once(inbox, "listening");
  // Whatever it would fetch of its own accord goes to the page's server, which knows none of it.
  const [host, port] = ["127.0.0.1", Number(new URL(page).port)];
  const proxy = {
    type: 1,
    http: host,
    ssl: host,
    http_port: port,
    ssl_port: port,
    failover_direct: false,
    allow_bypass: false,
  };
  const settings = Object.entries(proxy).map(
    ([name, value]) => `user_pref("network.proxy.${name}", ${JSON.stringify(value)});`,
  );
  writeFileSync(`${profile}/user.js`, settings.join("\n"));
  const flags = ["--headless", "--no-remote", "--profile", profile, `${page}#http://${host}:${inbox.address().port}`];
  const firefox = spawn(process.env.FIREFOX ?? "firefox-esr", flags, { stdio: "ignore" });
  const exit = once(firefox, "exit");
  try {
    const [request] = await once(inbox, "request", { signal: AbortSignal.timeout(90_000) });
    return JSON.parse(Buffer.concat(await request.toArray()));
  } finally {
    firefox.kill();
    await exit;
    inbox.close().closeAllConnections();
    rmSync(profile, { recursive: true, maxRetries: 5 });
  }
}
