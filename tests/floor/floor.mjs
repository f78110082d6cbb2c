// `floor.rs` in Node, with AWS's own SDK. It polls the Runtime API itself, which is less than Lambda's Node runtime loads.

import { request } from "node:http";
import { json } from "node:stream/consumers";
import { DynamoDBClient, GetItemCommand, TransactWriteItemsCommand } from "@aws-sdk/client-dynamodb";

const client = new DynamoDBClient();
const TableName = process.env.PAYLATCH_TABLE;
const invocation = `http://${process.env.AWS_LAMBDA_RUNTIME_API}/2018-06-01/runtime/invocation`;

const call = (method, path, body) =>
  new Promise((resolve, reject) =>
    request(invocation + path, { method }, resolve)
      .on("error", reject)
      .end(body),
  );

async function record({ rawPath, body }) {
  const [, order, event] = rawPath.match(/(.*)\/(.*)/);
  const key = (kind, name) => ({ S: `floor-${kind}#${name}` });
  const get = new GetItemCommand({ TableName, Key: { pk: key("order", order) }, ConsistentRead: true });
  const { Item: stored } = await client.send(get);
  const changed = {
    Item: { ...stored, version: { N: String(Number(stored.version.N) + 1) } },
    ConditionExpression: "version = :version",
    ExpressionAttributeValues: { ":version": stored.version },
  };
  const fresh = (Item) => ({ Item, ConditionExpression: "attribute_not_exists(pk)" });
  const puts = [
    changed,
    fresh({ pk: key("event", event), body: { B: Buffer.from(body) } }),
    fresh({ pk: key("claim", event), holder: key("order", order) }),
  ];
  await client.send(
    new TransactWriteItemsCommand({ TransactItems: puts.map((put) => ({ Put: { TableName, ...put } })) }),
  );
  return { statusCode: 200, body: "ok" };
}

for (;;) {
  const next = await call("GET", "/next");
  const answer = JSON.stringify(await record(await json(next)));
  (await call("POST", `/${next.headers["lambda-runtime-aws-request-id"]}/response`, answer)).resume();
}
