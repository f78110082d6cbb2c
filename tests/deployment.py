"""Uses the stack that scripts/deploy-test has put on ministack."""

import hashlib
import hmac
import json
import os
import secrets
import subprocess
import sys
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import boto3

PAYLATCH, API, SANDBOX, CONFIG = sys.argv[1:]
STACK = "paylatch-sandbox"
TOKEN = "sandbox-admin-token"
API_KEY = "sandbox-shop-api-key-0000"
ENDPOINT = os.environ["AWS_ENDPOINT_URL"]
tries = []


class Receiver(BaseHTTPRequestHandler):
    """Turns each webhook away the first time."""

    def do_POST(self):
        event = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(204 if event in tries else 500)
        self.send_header("content-length", "0")
        tries.append(event)
        self.end_headers()

    def log_message(self, *_):
        pass


def aws(service):
    return boto3.client(service, endpoint_url=ENDPOINT)


def resource(name):
    found = aws("cloudformation").describe_stack_resource(StackName=STACK, LogicalResourceId=name)
    return found["StackResourceDetail"]["PhysicalResourceId"]


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=600).stdout


def call(url, body=None, headers=None):
    try:
        return build_opener(ProxyHandler({})).open(Request(url, body, headers or {}), timeout=60).read().decode()
    except HTTPError as refusal:
        return refusal.read().decode()


def signed(path, fields):
    body, now, nonce = json.dumps(fields).encode(), str(int(time.time())), secrets.token_hex(8)
    sign = hmac.new(b"flaky-secret", f"flaky\n{now}\n{nonce}\n".encode() + body, hashlib.sha256).hexdigest()
    headers = {"X-Pay-System": "flaky", "X-Pay-Timestamp": now, "X-Pay-Nonce": nonce, "X-Pay-Sign": sign}
    reply = json.loads(call(API + path, body, headers | {"content-type": "application/json"}))
    assert "data" in reply, reply
    return reply["data"]


def admin(path):
    return call(f"{API}{path}", headers={"authorization": f"Bearer {TOKEN}"})


def file_of(order_no):
    return json.loads(admin(f"/api/v2/admin/orders/{order_no}"))["data"]


def until(what, check):
    deadline = time.monotonic() + 180
    while not check():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(1)


def logged(text):
    pages = aws("logs").get_paginator("filter_log_events").paginate(logGroupName=resource("Log"))
    return [event["message"] for page in pages for event in page["events"] if text in event["message"]]


def buy(switches=b""):
    opened = signed("/api/v2/orders", {"sku": "pro_year", "method": "clink"})
    call(opened["session"]["payload"]["url"] + "?outcome=pay", switches)
    return opened["order_no"]


def told_twice(order_no, event_type):
    def ids():
        return [one["id"] for one in tries if (one["order_no"], one["event_type"]) == (order_no, event_type)]

    until(event_type, lambda: len(ids()) >= 2)
    assert len(set(ids())) == 1, ids()


def edit_item(key, edit):
    row = aws("dynamodb").get_item(TableName=STACK, Key={"pk": {"S": key}}, ConsistentRead=True)["Item"]
    document = json.loads(row["doc"].get("S") or zlib.decompress(row["doc"]["B"]))
    edit(document)
    aws("dynamodb").put_item(TableName=STACK, Item=row | {"doc": {"S": json.dumps(document)}})


def configure():
    """Before the first push, the gateway says what to run."""
    assert "no configuration yet: run `paylatch config push`" in call(f"{API}/healthz")
    receiver = HTTPServer(("127.0.0.1", 0), Receiver)
    threading.Thread(target=receiver.serve_forever, daemon=True).start()
    with open(CONFIG, "a") as config:
        config.write('\n[[systems]]\nname = "flaky"\nsecret = "flaky-secret"\n')
        config.write(f'callback_url = "http://127.0.0.1:{receiver.server_port}/"\n')
    run(PAYLATCH, "config", "push", "--stack", STACK, "--config", CONFIG)


def demo():
    """A payment with doubled and reordered callbacks is fulfilled once."""
    assert "fulfilled once" in run(PAYLATCH, "demo", "--sandbox", SANDBOX)


def refund():
    """A payment and its refund are each delivered on the second try, under one id."""
    order_no = buy()
    told_twice(order_no, "payment.succeeded")
    signed("/api/v2/refunds", {"order_no": order_no, "biz_refund_ref": "r1"})
    told_twice(order_no, "refund.succeeded")
    assert file_of(order_no)["status"] == "refunded"


def operate():
    """The console, the pay page and a reconciliation work, and nothing so far was denied."""
    assert "Admin token" in call(f"{API}/admin")
    assert "19.99" in admin("/admin")
    page = signed("/api/v2/orders", {"sku": "pro_year", "method": "checkout"})["session"]["payload"]["url"]
    assert "Pro, one year" in call(page)
    day = ["--account", "clink-sandbox", "--date", time.strftime("%F", time.gmtime()), "--timeout", "180"]
    assert " matched" in run(PAYLATCH, "reconcile", "--url", API, "--token", TOKEN, *day)
    assert logged("committed") and not logged("AccessDenied")


def renew():
    """A subscription saves its card, and is charged again once its period is over."""

    def keyed(path, fields=None):
        body = None if fields is None else json.dumps(fields).encode()
        return json.loads(call(f"{API}/api/v2/{path}", body, {"authorization": f"Bearer {API_KEY}"}))["data"]

    def view():
        return keyed(f"subscriptions/{number}")

    opened = keyed("subscriptions", {"plan": "pro_month", "method": "stripe", "trial": False, "customer": {"id": "c1"}})
    number = opened["subscription_no"]
    call(opened["session"]["payload"]["url"] + "?outcome=pay", b"")
    until("the card", lambda: "VISA 4242" in call(keyed(f"subscriptions/{number}/portal", {})["url"]))
    # A deployed gateway has no clock to move, so the stored period is ended instead.
    ended_ms = int(time.time() * 1000)
    edit_item(f"subscription#{number}", lambda item: item["periods"][0]["dates"].update(end=ended_ms))
    run(PAYLATCH, "tasks", "retry", f"run_subscription:{number}", "--url", API, "--token", TOKEN)
    until("the renewal", lambda: view()["status"] == "active")
    assert [order["paid_amount_minor"] for order in keyed("orders?customer_id=c1")] == [999, 999]
    assert [one["plan"] for one in keyed("entitlements?customer_id=c1")] == ["pro_month"]
    assert not logged("AccessDenied")


def sweep():
    """With `orders` denied the queue and every callback lost, the sweeper still gets an order fulfilled."""
    grant = {"RoleName": resource("OrdersRole"), "PolicyArn": resource("LogAndRing")}
    aws("iam").detach_role_policy(**grant)
    order_no = buy(b"drop_callbacks=true")
    aws("iam").attach_role_policy(**grant)
    until("IAM's refusal", lambda: logged("SendMessageBatch failed: AccessDenied"))
    told_twice(order_no, "payment.succeeded")
    call(f"{SANDBOX}/clink/switches", b"")
    until("the metrics", lambda: logged('"OverdueSeconds":') and logged('"Payments":1'))


def alarm():
    """Every alarm goes to the topic."""
    alarms = aws("cloudwatch").describe_alarms(AlarmNamePrefix=STACK)["MetricAlarms"]
    assert alarms and all(one["AlarmActions"] == [resource("Alarms")] for one in alarms)


def update():
    """A stack update that changes the table and adds a domain keeps the orders and the config."""
    before = admin("/api/v2/admin/ledger")
    assert not aws("dynamodb").describe_table(TableName=STACK)["Table"]["DeletionProtectionEnabled"]
    certificate = aws("acm").request_certificate(DomainName="pay.example.com")["CertificateArn"]
    changes = ["DeletionProtection=true", "WorkerConcurrency=5", "DomainName=pay.example.com"]
    overrides = ["--parameter-overrides", *changes, f"CertificateArn={certificate}"]
    assert "https://pay.example.com" in run("sam", "deploy", "--config-env", "sandbox", *overrides)
    assert aws("dynamodb").describe_table(TableName=STACK)["Table"]["DeletionProtectionEnabled"]
    assert "flaky-secret" in aws("secretsmanager").get_secret_value(SecretId=f"{STACK}/config")["SecretString"]
    assert '"refund"' in before and admin("/api/v2/admin/ledger") == before
    demo()


def close_and_erase():
    """A month is added up, a customer is erased, and the audit trail has it."""
    site = ["--url", API, "--token", TOKEN]
    assert "clink-sandbox" in run(PAYLATCH, "report", "--month", time.strftime("%Y-%m", time.gmtime()), *site)
    opened = signed("/api/v2/orders", {"sku": "pro_year", "method": "clink", "customer": {"email": "gone@example.com"}})
    run(PAYLATCH, "customers", "erase", "--email", "gone@example.com", "--note", "They asked", *site)
    assert file_of(opened["order_no"])["customer"] is None
    assert "erase_customer" in run(PAYLATCH, "audit", *site)


def replace_one_function():
    """`cargo lambda deploy` replaces a function's code, and leaves its role and its variables."""
    name = f"{STACK}-intake"
    before = aws("lambda").get_function_configuration(FunctionName=name)
    run("cargo", "lambda", "deploy", "--endpoint-url", ENDPOINT, "--binary-name", "intake", name)
    after = aws("lambda").get_function_configuration(FunctionName=name)
    assert after["CodeSha256"] != before["CodeSha256"]
    assert all(after[key] == before[key] for key in ["Role", "Environment", "Timeout", "MemorySize"])
    demo()


for step in [configure, demo, refund, operate, renew, close_and_erase, sweep, alarm, update, replace_one_function]:
    print(step.__doc__, flush=True)
    try:
        step()
    except Exception:
        print(*(logged('"WARN"') + logged('"ERROR"'))[-10:], sep="\n", file=sys.stderr)
        raise
