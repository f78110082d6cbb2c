// The console when things have gone wrong, in both languages, and as each role sees it.

import assert from "node:assert/strict";
import { test } from "node:test";

import { eventually } from "../processes.js";
import { apart, atDashboard, call, openTab } from "./rig.js";

const SUPPORT_TOKEN = "5f1c9a7e3b2d4806c1e9a7b5";
const site = await apart([
  ["admin_token =", 'time_zone = "Asia/Shanghai"\nadmin_token ='],
  ["[timing]", `[[operators]]\nname = "support-1"\nrole = "support"\ntoken = "${SUPPORT_TOKEN}"\n\n[timing]`],
]);
const { page, sees, lacks, click, look, press } = await openTab(site);
const visit = (path) => page.goto(`${site.gateway}/admin${path}`);
const file = (orderNo) => call(site, `orders/${orderNo}`);
const until = (orderNo, holds) => eventually(`${orderNo} to change`, async () => holds(await file(orderNo)));

async function signIn(token) {
  await page.getByLabel("Admin token").fill(token);
  await page.keyboard.press("Enter");
}

async function open(method) {
  const reply = await fetch(`${site.gateway}/api/v2/orders`, {
    method: "POST",
    headers: { authorization: "Bearer sandbox-shop-api-key-0000" },
    body: JSON.stringify({
      items: [{ sku: "pro_year" }],
      method,
      customer: { id: "u42", email: "buyer@example.com" },
      metadata: { seat: "a-long-value-with-no-place-to-break-".repeat(3) },
    }),
  });
  return (await reply.json()).data.order_no;
}

async function sell(method) {
  const orderNo = await open(method);
  if (method === "usdt") {
    await page.goto(`${site.gateway}/pay/${orderNo}`);
    await click("Pay in the simulator");
    await press("Pay");
  } else {
    await atDashboard(site, orderNo, "pay");
  }
  await until(orderNo, (order) => order.status === "paid");
  return orderNo;
}

await test("support refunds once though they go back, and is led to what needs a hand", async () => {
  const [card, usdt] = [await sell("stripe"), await sell("usdt")];
  await visit(`/orders/${card}`);
  await signIn("wrong");
  await sees("No operator has that token");
  await look("team-wrong-token");
  await signIn(SUPPORT_TOKEN);
  await click("Refund up to 19.99 USD");
  await page.getByLabel("Amount").fill("5");
  await page.getByLabel("Why?").fill("One seat too many");
  await page.getByRole("button", { name: "Refund" }).click();
  await sees("One seat too many");
  await page.goBack();
  await page.getByLabel("Amount").fill("5");
  await look("team-refund-again");
  await page.getByRole("button", { name: "Refund" }).click();
  await sees(/No further one was made|was already started/);
  assert.equal((await file(card)).refunds.length, 1);

  await visit(`/orders/${usdt}`);
  await click("Refund up to");
  await sees("Nothing is sent");
  await look("team-refund-usdt");
  await click("Set the amount aside");
  await sees("has not been sent");
  await look("team-order-by-hand");
  await lacks("Erase this customer");
  await visit("/report");
  await sees("finance or admin");
  await look("team-forbidden");
  await click("Sign out");
});

await test("an admin sees disputes and surplus, edits a product, reads the report and erases a customer", async () => {
  const [disputed, lost, short] = [await sell("stripe"), await sell("stripe"), await open("clink")];
  for (const orderNo of [disputed, lost]) await atDashboard(site, orderNo, "dispute");
  await atDashboard(site, lost, "lose");
  await atDashboard(site, short, "underpay");
  await until(lost, (order) => order.disputes[0]?.outcome === "lost");
  await until(short, (order) => order.cases.length > 0);
  await visit("/products");
  await signIn("sandbox-admin-token");
  await click("Add a product");
  await page.getByLabel("Sku", { exact: true }).fill("MUG");
  await page.getByLabel("Name", { exact: true }).fill("A larger mug");
  await page.getByLabel("Prices").fill("12 CHF");
  await click("Save");
  await sees("Nothing is saved yet");
  await look("team-product-warned");
  await click("Save");
  await sees("12.00 CHF");

  const month = new Date(Date.now() + 8 * 3600_000).toISOString().slice(0, 7);
  const pages = {
    overview: "",
    disputed: `/orders/${disputed}`,
    "charged-back": `/orders/${lost}`,
    underpaid: `/orders/${short}`,
    case: `/cases/${encodeURIComponent((await file(short)).cases[0].key)}`,
    report: `/report?month=${month}`,
    missing: "/orders/nothing",
    ...Object.fromEntries(
      ["orders", "cases", "disputes", "tasks", "events", "products", "books", "audit"].map((list) => [list, `/${list}`]),
    ),
  };
  for (const language of ["zh", "en"]) {
    await visit(`?lang=${language}`);
    for (const [name, path] of Object.entries(pages)) {
      await visit(path);
      await look(`team-${language}-${name}`);
    }
  }
  await visit(pages.report);
  const [download] = await Promise.all([page.waitForEvent("download"), page.locator("a[href*='ledger.csv']").click()]);
  assert.match(download.suggestedFilename(), new RegExp(`^ledger-${month}-01-to-`));

  await visit(pages.disputed);
  await click("Erase this customer");
  await page.getByLabel("Why?").fill("They asked.");
  await look("team-erase");
  await page.getByRole("button", { name: "Erase" }).click();
  await sees("Erased at");
  await lacks("buyer@example.com");
});
