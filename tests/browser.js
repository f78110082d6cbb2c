// Drives the pay page and the console in headless Chromium, against the sandbox.
// With SCREENSHOTS=folder, it also saves every page at a phone's, a tablet's and a desktop's width.

import assert from "node:assert/strict";
import { test } from "node:test";

import { browser, faults } from "./browser/rig.js";

for (const part of ["methods", "devices", "money", "selling", "subscriptions", "console", "team"])
  await import(`./browser/${part}.js`);

await test("no page broke its policy, threw, or loaded anything from elsewhere", () => assert.deepEqual(faults, []));
await browser.close();
