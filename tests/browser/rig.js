// The browser, the gateways that it visits, and short ways to act in a tab.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";

import jsQR from "jsqr";
import { chromium } from "playwright-core";
import { PNG } from "pngjs";

import { freeUrl, start } from "../processes.js";

const executablePath =
  process.env.CHROMIUM ??
  execFileSync("sh", ["-c", "command -v chromium || command -v chromium-browser || command -v google-chrome"], {
    encoding: "utf8",
  }).trim();
const args = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
export const browser = await chromium.launch({ executablePath, args });
export const faults = [];

/** `paylatch dev` as a newcomer runs it. */
export const dev = await freeUrl().then((url) => ({ gateway: url, sandbox: url }));
await start(dev.gateway, "/healthz", "dev");

const configs = mkdtempSync(`${tmpdir()}/paylatch-`);
process.on("exit", () => rmSync(configs, { recursive: true }));

/** A gateway and the simulators on two origins, as they are in life, with these edits to the config. */
export async function apart(edits) {
  const [gateway, sandbox] = [await freeUrl(), await freeUrl()];
  const path = `${configs}/${new URL(gateway).port}.toml`;
  await start(sandbox, "/clink/dashboard", "sandbox", "--gateway", gateway, "--write-config", path);
  const edit = (config, [old, replacement]) => {
    assert.ok(config.includes(old), `${old} is not there to replace`);
    return config.replace(old, replacement);
  };
  writeFileSync(path, edits.reduce(edit, readFileSync(path, "utf8")));
  await start(gateway, "/healthz", "dev", "--config", path);
  return { gateway, sandbox };
}

/** It never polls, so only a callback or the pay page can find a payment. */
export const unpolled = await apart([['poll_after = "5s"', 'poll_after = "1h"']]);

/** Calls the operator API, or with a path from the root any other route. */
export async function call(site, path, body) {
  const reply = await fetch(site.gateway + (path.startsWith("/") ? path : `/api/v2/admin/${path}`), {
    method: body ? "POST" : "GET",
    headers: { authorization: "Bearer sandbox-admin-token" },
    body: body && JSON.stringify(body),
  });
  return (await reply.json()).data;
}

/** Presses a button on a simulator's dashboard, for one of the order's sessions. */
export async function atDashboard(site, orderNo, outcome, session = 0) {
  const { method, provider_ref } = (await call(site, `orders/${orderNo}`)).sessions[session];
  const reply = await fetch(`${site.sandbox}/${method}/dashboard/${provider_ref}`, {
    method: "POST",
    body: new URLSearchParams({ outcome, amount: "3.50" }),
  });
  assert.ok(reply.ok, `${outcome} at ${method}`);
}

/** A new browser with one tab. `device` has Playwright's options for it, and perhaps `prepare(context)`. */
export async function openTab(site, { prepare, ...device } = {}) {
  const context = await browser.newContext({ permissions: ["clipboard-read"], locale: "en-GB", ...device });
  context.on("request", (request) => {
    if (![site.gateway, site.sandbox].some((url) => request.url().startsWith(url)))
      faults.push(`loaded ${request.url()}`);
  });
  context.on("weberror", (error) => faults.push(String(error.error())));
  context.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
  await prepare?.(context);
  const page = await context.newPage();
  const sees = (text) => page.getByText(text).first().waitFor();
  const control = (name) => page.getByRole("button", { name }).or(page.getByRole("link", { name })).first();
  const click = (name) => control(name).click();
  return {
    page,
    sees,
    click,
    close: () => context.close(),

    async lacks(text) {
      assert.equal(await page.getByText(text).count(), 0, `the page says ${text}`);
    },

    /** Checks that the page fits each width. */
    async look(name) {
      const own = page.viewportSize();
      for (const [size, width] of Object.entries({ phone: 360, tablet: 768, desktop: 1280 })) {
        await page.setViewportSize({ width, height: 720 });
        const fits = await page.evaluate((width) => document.documentElement.scrollWidth <= width, width);
        assert.ok(fits, `${name} scrolls sideways on a ${size}`);
        if (process.env.SCREENSHOTS)
          await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${size}.png`, fullPage: true });
      }
      await page.setViewportSize(own);
    },

    /** From the shop to the pay page. Gives the order's number. */
    async buy() {
      await page.goto(`${site.sandbox}/shop`);
      await click("Buy");
      await sees("How would you like to pay?");
      return new URL(page.url()).pathname.split("/").pop();
    },

    async choose(method) {
      await page.locator(`button[name=method][value=${method}]`).click();
    },

    /** Presses a button on a simulator's pay page. */
    async press(name, { callbacks = true } = {}) {
      await page.getByLabel("Drop callbacks").setChecked(!callbacks);
      await page.getByRole("button", { name, exact: true }).click();
    },

    /** Reads the QR code off the screen. */
    async scan() {
      const picture = page.locator("img.qr");
      await picture.evaluate((image) => image.decode());
      return decode(await picture.screenshot());
    },
  };
}

export function decode(png) {
  const { data, width, height } = PNG.sync.read(png);
  return jsQR(new Uint8ClampedArray(data), width, height).data;
}

/** Pays on another device, such as the phone that scanned a code. */
export async function elsewhere(site, address, button, options) {
  const other = await openTab(site);
  await other.page.goto(address);
  await other.press(button, options);
  await other.page.waitForURL((now) => !now.search.includes("outcome"));
  await other.close();
}

export const LICENSED = "Your licence is active";
