// Checks the simulated stores against Apple's and Google's own packages.
// With WRITE_VECTORS=1 it also rewrites store-vectors.json, which the Rust tests replay.

import assert from "node:assert/strict";
import { createPrivateKey, createPublicKey } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { test } from "node:test";

import { AppStoreServerAPIClient, Environment, SignedDataVerifier } from "@apple/app-store-server-library";
import { androidpublisher } from "@googleapis/androidpublisher";
import { JWT, OAuth2Client } from "google-auth-library";

import { eventually, freeUrl, receiver, start } from "../processes.js";

// The stores' notifications go to the inbox, which stands where the gateway would.
const [sandbox, inbox] = [await freeUrl(), await receiver()];
const folder = mkdtempSync(`${tmpdir()}/paylatch-`);
process.on("exit", () => rmSync(folder, { recursive: true }));
const path = `${folder}/paylatch.toml`;
await start(sandbox, "/apple/dashboard", "sandbox", "--stores", "--gateway", inbox.url, "--write-config", path);
const config = readFileSync(path, "utf8");
const vectors = {};

function account(channel) {
  const text = config.slice(config.indexOf(`channel = "${channel}"`));
  return (name) => text.match(new RegExp(`^${name} = \\[?"?(.*?)"?\\]?$`, "m"))[1];
}

function pem(base64) {
  const key = createPrivateKey({ key: Buffer.from(base64, "base64"), format: "der", type: "pkcs8" });
  return key.export({ type: "pkcs8", format: "pem" });
}

async function atStore(route, body) {
  const headers = { "content-type": "application/json" };
  const reply = await fetch(`${sandbox}/${route}`, body && { method: "POST", headers, body: JSON.stringify(body) });
  assert.equal(reply.status, 200);
  return reply.json();
}

const pushed = (channel) => eventually(channel, () => inbox.posts.find((post) => post.path.includes(channel)));

const apple = account("apple");
const verifier = new SignedDataVerifier(
  [Buffer.from(apple("root_certificates"), "base64")],
  false,
  Environment.PRODUCTION,
  apple("bundle_id"),
  Number(apple("app_apple_id")),
);
const bought = await atStore("apple/purchases", { product_id: "com.example.shop.month" });

await test("Apple's library accepts what the simulator signs soundly, and refuses the rest", async () => {
  const samples = await atStore(`apple/purchases/${bought.purchase_id}/samples`);
  for (const signed of Object.values(samples.sound)) {
    const transaction = await verifier.verifyAndDecodeTransaction(signed);
    assert.deepEqual([transaction.originalTransactionId, transaction.price], [bought.purchase_id, 9990]);
  }
  assert.equal(Object.keys(samples.unsound).length, 7);
  for (const [flaw, signed] of Object.entries(samples.unsound))
    await assert.rejects(verifier.verifyAndDecodeTransaction(signed), flaw);
  const { signedPayload } = JSON.parse((await pushed("apple")).body);
  const { notificationType, data } = await verifier.verifyAndDecodeNotification(signedPayload);
  const renewal = await verifier.verifyAndDecodeRenewalInfo(data.signedRenewalInfo);
  assert.deepEqual([notificationType, renewal.autoRenewStatus], ["SUBSCRIBED", 1]);
  vectors.apple = { ...samples, purchase_id: bought.purchase_id, notification: signedPayload };
});

await test("Apple's client signs in to the simulator, and reads each reply", async () => {
  // It has no setting for its host.
  class Client extends AppStoreServerAPIClient {
    makeFetchRequest(route, query, method, body, headers) {
      return fetch(`${apple("base_url")}${route}?${query}`, { method, body, headers });
    }
  }
  const client = (bundleId) =>
    new Client(pem(apple("private_key")), apple("key_id"), apple("issuer_id"), bundleId, Environment.PRODUCTION);
  const [ours, id] = [client(apple("bundle_id")), bought.purchase_id];
  const { signedTransactionInfo } = await ours.getTransactionInfo(id);
  assert.equal((await verifier.verifyAndDecodeTransaction(signedTransactionInfo)).transactionId, id);
  assert.equal((await ours.getTransactionHistory(id, null, {}, "v2")).signedTransactions.length, 1);
  assert.equal((await ours.getAllSubscriptionStatuses(id)).data[0].lastTransactions[0].status, 1);
  const times = { startDate: Date.now() - 3_600_000, endDate: Date.now() + 1000 };
  assert.equal((await ours.getNotificationHistory(null, times)).notificationHistory.length, 1);
  await assert.rejects(ours.getTransactionInfo("1"), { httpStatusCode: 404, apiError: 4040010 });
  await assert.rejects(client("com.example.other").getTransactionInfo(id), { httpStatusCode: 401 });
});

const google = account("google_play");

await test("Google's clients sign in to the simulator, and read, acknowledge, cancel and refund", async () => {
  // The address for tokens is fixed in the library, so every request is either sent to the simulator or refused.
  const fetchImplementation = (url, options) => {
    const local = String(url).replace("https://oauth2.googleapis.com/token", google("token_url"));
    assert.ok(local.startsWith(sandbox), local);
    return fetch(local, options);
  };
  const auth = new JWT({
    email: google("client_email"),
    key: pem(google("private_key")),
    scopes: ["https://www.googleapis.com/auth/androidpublisher"],
    transporterOptions: { fetchImplementation },
  });
  const { purchases, orders } = androidpublisher({ version: "v3", auth });
  const options = { rootUrl: new URL(sandbox).origin, fetchImplementation: nested };
  function nested(url, request) {
    return fetchImplementation(String(url).replace(sandbox, google("base_url")), request);
  }
  const packageName = google("package_name");
  const token = (await atStore("google_play/purchases", { product_id: "pro" })).receipt;
  const read = async () => (await purchases.subscriptionsv2.get({ packageName, token }, options)).data;
  await purchases.subscriptions.acknowledge({ packageName, subscriptionId: "pro", token }, options);
  const requestBody = { cancellationContext: { cancellationType: "USER_REQUESTED_STOP_RENEWALS" } };
  await purchases.subscriptionsv2.cancel({ packageName, token, requestBody }, options);
  const { subscriptionState, acknowledgementState, lineItems } = await read();
  assert.deepEqual(
    [subscriptionState, acknowledgementState],
    ["SUBSCRIPTION_STATE_CANCELED", "ACKNOWLEDGEMENT_STATE_ACKNOWLEDGED"],
  );
  const orderId = lineItems[0].latestSuccessfulOrderId;
  await orders.refund({ packageName, orderId, revoke: true }, options);
  const [order] = (await orders.batchget({ packageName, orderIds: [orderId] }, options)).data.orders;
  assert.deepEqual([order.state, order.total], ["REFUNDED", { currencyCode: "USD", units: "9", nanos: 990_000_000 }]);
  const voided = async (type) => (await purchases.voidedpurchases.list({ packageName, type }, options)).data;
  assert.deepEqual([await voided(0), (await voided(1)).voidedPurchases[0].orderId], [{}, orderId]);

  const once = { packageName, token: (await atStore("google_play/purchases", { product_id: "pro_year" })).receipt };
  await purchases.products.consume({ ...once, productId: "pro_year" }, options);
  const [item] = (await purchases.productsv2.getproductpurchasev2(once, options)).data.productLineItem;
  assert.equal(item.productOfferDetails.consumptionState, "CONSUMPTION_STATE_CONSUMED");
});

await test("Google's library verifies the token of a push", async () => {
  const [{ headers, body }, keys] = [await pushed("google_play"), await atStore("google_play/certs")];
  const [key] = keys.keys;
  const certificates = { [key.kid]: createPublicKey({ key, format: "jwk" }).export({ type: "spki", format: "pem" }) };
  const token = headers.authorization.replace("Bearer ", "");
  const verify = (audience) =>
    new OAuth2Client().verifySignedJwtWithCertsAsync(token, certificates, audience, ["https://accounts.google.com"]);
  const { email, aud, iat } = (await verify(google("push_audience"))).getPayload();
  assert.equal(email, google("push_email"));
  await assert.rejects(verify("https://another.example"));
  vectors.google_play = { keys, token, body: String(body), audience: aud, at_ms: iat * 1000 };
});

if (process.env.WRITE_VECTORS)
  writeFileSync(new URL("store-vectors.json", import.meta.url), `${JSON.stringify(vectors, null, 2)}\n`);
