// The console, as an operator would use it.

import assert from "node:assert/strict";
import { test } from "node:test";

import { call, dev, LICENSED, openTab } from "./rig.js";

const { page, sees, click, look, buy, choose, press } = await openTab(dev);
const url = dev.gateway;
const file = (orderNo) => call(dev, `orders/${orderNo}`);

await test("an operator finds a short transfer, accepts it for its order, and refunds another order", async () => {
  const paid = await buy();
  await choose("wechatpay");
  await click("Pay in the simulator");
  await press("Pay");
  await sees(LICENSED);
  const orderNo = await buy();
  await choose("usdt");
  await click("Pay in the simulator");
  await press("Pay half");
  await sees("Send exactly");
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
  await click("Continue");
  await sees("19.990");
  await page.getByLabel("Why?").fill("The buyer showed the withdrawal.");
  await look("console-confirm");
  await click("Accept");
  await sees("with accept");
  assert.equal((await file(orderNo)).status, "paid");

  await page.getByRole("searchbox").fill((await file(paid)).payment.attempt_ref);
  await page.keyboard.press("Enter");
  await click("Refund");
  await page.getByLabel("Amount").fill("39");
  await page.getByRole("button", { name: "Refund" }).click();
  await sees("Refund of 39.00 CNY");
  await page.goto(`${url}/admin/orders/${paid}`);
  await look("console-order");
  await page.goto(`${url}/admin/books`);
  await page.locator(".account", { hasText: "wechatpay" }).getByRole("link", { name: "Check now" }).first().click();
  await page.getByRole("button", { name: "Check" }).click();
  await page.goto(`${url}/admin/books`);
  await look("console-books");
  await page.locator(".account .badge").click();
  for (let tries = 0; tries < 120 && !(await page.getByText("partial").count()); tries++) {
    await page.waitForTimeout(500);
    await page.reload();
  }
  await sees("partial");
  await look("console-day");
  await click("Sign out");
  await sees("Admin token");
});
