// Starting the `paylatch` binary and small servers on loopback, for the checks that are written in JavaScript.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

export const binary = `${process.env.CARGO_TARGET_DIR ?? "target"}/debug/paylatch`;

/** Waits for `check` to give something true. The limit is only so that a failure ends. */
export async function eventually(what, check) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(50)) {
    const found = await check();
    if (found) return found;
  }
  throw new Error(`gave up waiting for ${what}`);
}

/** A server that keeps every request, and answers `success`. */
export async function receiver() {
  const posts = [];
  const server = createServer(async (request, response) => {
    posts.push({
      path: request.url,
      headers: request.headers,
      body: Buffer.concat(await request.toArray()).toString(),
    });
    response.end("success");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  server.unref();
  return { url: `http://127.0.0.1:${server.address().port}`, posts, server };
}

export async function freeUrl() {
  const { url, server } = await receiver();
  await once(server.close(), "close");
  return url;
}

/** Runs `paylatch` at `url` until this process ends. */
export async function start(url, readyPath, ...args) {
  const child = spawn(binary, [...args, "--port", new URL(url).port], {
    env: { PAYLATCH_LOG: "error" },
    stdio: ["ignore", "ignore", "inherit"],
  });
  child.unref();
  process.on("exit", () => child.kill());
  await eventually(`paylatch ${args[0]}`, () =>
    fetch(url + readyPath).then(
      (reply) => reply.ok,
      () => false,
    ),
  );
}
