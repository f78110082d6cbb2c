// Pays through each render type, and resolves a case, in headless Chromium against the sandbox.
// With SCREENSHOTS=folder, it also saves every page at a phone's and a desktop's width.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import jsQR from "jsqr";
import { chromium } from "playwright-core";
import { PNG } from "pngjs";

import { freeUrl, start } from "./processes.js";

const url = await freeUrl();
await start(url, "/healthz", "dev");
const executablePath =
  process.env.CHROMIUM ??
  execFileSync("sh", ["-c", "command -v chromium || command -v chromium-browser || command -v google-chrome"], {
    encoding: "utf8",
  }).trim();
const args = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
const browser = await chromium.launch({ executablePath, args });
const context = await browser.newContext({ permissions: ["clipboard-read", "clipboard-write"], locale: "en-GB" });
const page = await context.newPage();
const faults = [];
context.on("request", (request) => request.url().startsWith(url) || faults.push(`loaded ${request.url()}`));
context.on("weberror", (error) => faults.push(String(error.error())));
context.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));

const sees = (text) => page.getByText(text).first().waitFor();
const click = (name) => page.getByRole("button", { name }).or(page.getByRole("link", { name })).first().click();

/** Checks that the page fits each width. */
async function look(name) {
  for (const [device, width] of [
    ["phone", 360],
    ["desktop", 1280],
  ]) {
    await page.setViewportSize({ width, height: 720 });
    assert.ok(
      await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
      `${name} scrolls sideways on a ${device}`,
    );
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${device}.png`, fullPage: true });
  }
}

/** From the shop to the pay page. Gives the order's number. */
async function buy() {
  await page.goto(`${url}/shop`);
  await click("Buy");
  await sees("How would you like to pay?");
  return new URL(page.url()).pathname.split("/").pop();
}

async function scan() {
  const { data, width, height } = PNG.sync.read(await page.getByRole("img").screenshot());
  return jsQR(new Uint8ClampedArray(data), width, height).data;
}

/** The buyer's phone or wallet. */
async function elsewhere(address, button) {
  const other = await context.newPage();
  await other.goto(address);
  await other.getByRole("button", { name: button, exact: true }).click();
  await other.waitForURL((now) => !now.search);
  await other.close();
}

async function file(orderNo) {
  const reply = await fetch(`${url}/api/v2/admin/orders/${orderNo}`, {
    headers: { authorization: "Bearer sandbox-admin-token" },
  });
  return (await reply.json()).data;
}

let switched;

await test("a redirect, by keyboard: declined, then paid by a slow method, and back at the shop", async () => {
  const orderNo = await buy();
  await look("pay-choose");
  for (const key of ["Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await sees("Stripe simulator");
  await page.goBack();
  await sees("Continue to Stripe");
  await look("pay-redirect");
  await click("Continue to Stripe");
  await click("Decline");
  await click("Go back");
  await sees("The payment was declined, and");
  await look("pay-declined");
  await click("Try again with Stripe");
  await click("Slow method");
  await sees("Confirming your payment");
  await look("pay-confirming");
  await click("Pay another way");
  await sees("may still be under way");
  await look("pay-warning");
  await click("Alipay");
  await click("Keep waiting");
  const { sessions } = await file(orderNo);
  assert.equal(sessions.length, 1);
  await fetch(`${url}/stripe/dashboard/${sessions[0].provider_ref}`, {
    method: "POST",
    body: new URLSearchParams({ outcome: "succeed" }),
  });
  await sees("Your licence is active");
  await page.goBack();
  await page.goto(`${url}/pay/${orderNo}`);
  await look("pay-paid");
});

await test("a QR code, in Chinese, after starting on another channel in another currency", async () => {
  switched = await buy();
  await click("Clink");
  await click("Go back");
  await click("中文");
  await click("微信支付");
  await sees("请使用微信支付扫码支付");
  await page.reload();
  await look("pay-qr");
  await elsewhere(await scan(), "Pay");
  await sees("Your licence is active");
  const { sessions, currency, tasks } = await file(switched);
  assert.deepEqual([sessions.length, currency, tasks.filter((task) => task.kind === "deliver").length], [2, "CNY", 1]);
});

/** Chooses USDT, and gives the wallet's page for what the copy buttons copied. */
async function invoice() {
  await click("USDT");
  const copied = [];
  for (const label of ["To this address", "Send exactly"]) {
    const button = page.locator(".copyable", { hasText: label }).getByRole("button");
    await button.click();
    await button.getByText("Copied").waitFor();
    copied.push(await page.evaluate(() => navigator.clipboard.readText()));
  }
  assert.equal(await scan(), copied[0]);
  return `${url}/tron/pay/${copied.join(":")}`;
}

await test("an address and an exact amount, with a countdown", async () => {
  await buy();
  const wallet = await invoice();
  await page
    .getByRole("timer")
    .getByText(/^1:59:5[0-7]$/)
    .waitFor();
  await look("pay-address");
  await elsewhere(wallet, "Pay");
  await sees("Your licence is active");
});

await test("an operator finds a short transfer, accepts it for its order, and refunds another order", async () => {
  const orderNo = await buy();
  await elsewhere(await invoice(), "Pay half");
  await page.goto(`${url}/pay/nothing`);
  await look("pay-missing");
  await page.goto(`${url}/admin/cases?status=open`);
  await look("console-sign-in");
  await page.getByLabel("Admin token").fill("sandbox-admin-token");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Cases" }).waitFor();
  for (let tries = 0; tries < 120 && !(await page.getByText("Unmatched transfer").count()); tries++) {
    await page.waitForTimeout(500);
    await page.reload();
  }
  for (const name of ["", "orders", "tasks", "events", "products", "cases"]) {
    await page.goto(`${url}/admin/${name}`);
    await look(`console-${name || "overview"}`);
  }
  await click("Unmatched transfer");
  await look("console-case");
  await click("Accept as the payment");
  await page.getByLabel("The order that it was meant for").fill(orderNo);
  await page.getByLabel("Why?").fill("The buyer showed the withdrawal.");
  await look("console-confirm");
  await click("Accept");
  await sees("with accept");
  assert.equal((await file(orderNo)).status, "paid");

  await page.getByRole("searchbox").fill((await file(switched)).payment.attempt_ref);
  await page.keyboard.press("Enter");
  await click("Refund");
  await page.getByLabel("Amount").fill("39");
  await page.getByRole("button", { name: "Refund" }).click();
  await sees("Refund of 39.00 CNY");
  await page.goto(`${url}/admin/orders/${switched}`);
  await look("console-order");
  await page.goto(`${url}/admin/books`);
  await page.locator(".account", { hasText: "wechatpay" }).getByRole("link", { name: "Check now" }).first().click();
  await page.getByRole("button", { name: "Check" }).click();
  await page.goto(`${url}/admin/books`);
  await look("console-books");
  await page.locator(".account .badge").click();
  for (let tries = 0; tries < 120 && !(await page.getByText("clean").count()); tries++) {
    await page.waitForTimeout(500);
    await page.reload();
  }
  await sees("clean");
  await look("console-day");
  await click("Sign out");
  await sees("Admin token");
});

await test("no page broke its policy, threw, or loaded anything from elsewhere", () => assert.deepEqual(faults, []));
await browser.close();
