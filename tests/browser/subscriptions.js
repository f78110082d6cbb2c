// The demo shop's plan, the buyer's portal, and the console's pages for subscriptions.

import assert from "node:assert/strict";
import { test } from "node:test";

import { freeUrl, start } from "../processes.js";
import { call, openTab } from "./rig.js";

// A gateway of its own, because these tests move its clock.
const url = await freeUrl();
await start(url, "/healthz", "dev", "--clock", "2031-03-01");
const site = { gateway: url, sandbox: url };
const { page, sees, click, look, choose, press, lacks, close } = await openTab(site);
const declineWith = (code) => call(site, "/sandbox/switches", { channel: "stripe", decline_charges: code });

await test("a trial states its terms, saves a card, and is charged when the shop moves the clock", async () => {
  await page.goto(`${url}/shop`);
  await click("Start a free week");
  await sees("Free for 7 days.");
  await sees(/9\.99 USD.* every month/);
  await look("pay-trial");
  await choose("stripe");
  await sees("until you cancel");
  await press("Pay");
  await page.waitForURL(/account/);
  await click("A month");
  await sees("You have Pro until 2031-04-11");
  await look("shop-account");
  assert.equal((await call(site, "/sandbox/charges")).length, 1);
});

await test("in the portal, a buyer cancels, resumes, and replaces a card that was declined", async () => {
  await click("Manage the subscription");
  await sees("9.99 USD will be charged to VISA 4242 on 2031-04-08.");
  await page.getByText("Cancel the subscription").click();
  await look("portal");
  await click("Yes, cancel it");
  await sees("You have access until 2031-04-08.");
  await click("Resume the subscription");
  await sees("will be charged");
  await click("Back to the shop");

  await declineWith("expired_card");
  await click("Five days");
  await sees("2031-04-06");
  await click("Five days");
  await sees("subscription.payment_failed");
  await click("Manage the subscription");
  await click("中文");
  await sees("扣款失败");
  await look("portal-declined");
  await click("English");
  await declineWith(null);
  await click("Change the payment method");
  await lacks("Alipay");
  await choose("stripe");
  await press("Pay");
  await page.waitForURL(/account/);
  await click("A day");
  await sees("subscription.renewed");
  assert.equal((await call(site, "/sandbox/charges")).length, 2);
});

await test("an operator sees the revenue, and gives free days", async () => {
  await page.goto(`${url}/admin`);
  await page.getByLabel("Admin token").fill("sandbox-admin-token");
  await page.keyboard.press("Enter");
  await sees("Monthly recurring revenue");
  await look("console-overview-subscriptions");
  await click("Subscriptions");
  await look("console-subscriptions");
  await click(/^sub_/);
  await click("Give free days");
  await page.getByLabel("How many days").fill("3");
  await page.getByRole("button", { name: "Give free days" }).click();
  await sees("Order (free days)");
  await look("console-subscription");
});

await close();
