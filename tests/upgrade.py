"""Upgrades a data folder with work under way on every channel, and then rolls back. scripts/upgrade-test runs it.

usage: upgrade.py EARLIER_BINARY THIS_BINARY
With RECORD_DATA=DIR it keeps the folder as the earlier release left it.
"""

import gzip
import hmac
import json
import os
import secrets
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

EARLIER, THIS = (Path(path).resolve() for path in sys.argv[1:])
TOKEN = "sandbox-admin-token"
REFUNDING = ["clink", "stripe", "alipay", "wechatpay"]
METHODS = [*REFUNDING, "usdt"]


class Shop(BaseHTTPRequestHandler):
    def do_POST(self):
        event = json.loads(self.rfile.read(int(self.headers["content-length"])))
        is_up = self.server.is_up
        (self.server.accepted if is_up else self.server.refused).append(event)
        self.send_response(200 if is_up else 500)
        self.end_headers()
        self.wfile.write(b"SUCCESS")

    def log_message(self, *_):
        pass


def call(url, body=None, headers=None):
    try:
        reply = urlopen(Request(url, body, headers or {}), timeout=30)
    except HTTPError as refusal:
        reply = refusal
    except URLError:
        return 0, b""
    return reply.status, reply.read()


def until(what, check):
    deadline = time.monotonic() + 120
    while not check():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.2)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(ready_url, *command):
    """Ends it with SIGKILL."""
    with subprocess.Popen(command, env={"PAYLATCH_LOG": "error"}, stdout=subprocess.DEVNULL) as process:
        try:
            until(ready_url, lambda: process.poll() is not None or call(ready_url)[0] == 200)
            assert process.poll() is None, f"{command} has exited"
            yield
        finally:
            process.kill()


class Site:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.ports = {EARLIER: free_port(), THIS: free_port()}
        self.shop = ThreadingHTTPServer(("127.0.0.1", 0), Shop)
        self.shop.is_up, self.shop.accepted, self.shop.refused = True, [], []
        threading.Thread(target=self.shop.serve_forever, daemon=True).start()

    def simulators(self, binary):
        port = self.ports[binary]
        flags = ["--gateway", self.url, "--port", str(port), "--write-config", self.folder / f"{port}.toml"]
        return running(f"http://127.0.0.1:{port}/clink/dashboard", binary, "sandbox", *flags)

    def simulator(self, method):
        """Today's simulators refuse some of the earlier release's requests, and its TRON lacks a call of today's."""
        path = f"{self.ports[THIS]}/tron" if method == "usdt" else f"{self.ports[EARLIER]}/{method}"
        return f"http://127.0.0.1:{path}"

    def configure(self):
        """Both releases run on the earlier one's config."""
        earlier = f"http://127.0.0.1:{self.ports[EARLIER]}"
        text = (self.folder / f"{self.ports[EARLIER]}.toml").read_text()
        text = text.replace(f"{earlier}/tron", self.simulator("usdt"))
        text = text.replace(f"{earlier}/shop/events", f"http://127.0.0.1:{self.shop.server_port}/")
        (self.folder / "paylatch.toml").write_text(text.replace("[timing]", '[timing]\nretry_cap = "3s"\nlease = "5s"'))

    def gateway(self, binary, *flags):
        files = ["--config", self.folder / "paylatch.toml", "--data-dir", self.folder / "data"]
        return running(f"{self.url}/healthz", binary, "dev", "--port", str(self.port), *files, *flags)

    def signed(self, path, fields):
        body, now, nonce = json.dumps(fields).encode(), str(int(time.time())), secrets.token_hex(8)
        sign = hmac.new(b"sandbox-shop-secret", f"shop\n{now}\n{nonce}\n".encode() + body, "sha256").hexdigest()
        headers = {"X-Pay-System": "shop", "X-Pay-Timestamp": now, "X-Pay-Nonce": nonce, "X-Pay-Sign": sign}
        status, reply = call(f"{self.url}/api/v2/{path}", body, headers | {"content-type": "application/json"})
        assert status == 200, reply
        return json.loads(reply)["data"]

    def admin(self, path):
        status, reply = call(f"{self.url}/api/v2/admin/{path}", headers={"authorization": f"Bearer {TOKEN}"})
        assert status == 200, (path, reply)
        return json.loads(reply)["data"]

    def view(self, order):
        status, reply = call(f"{self.url}/api/v2/orders/{order['order_no']}")
        return json.loads(reply).get("data", status)

    def order(self, method):
        render = {"render_type": "qr"} if method in ["alipay", "wechatpay"] else {}
        return self.signed("orders", {"sku": "pro_year", "method": method} | render) | {"method": method}

    def pay(self, order, switches=""):
        payload = order["session"]["payload"]
        if order["method"] == "usdt":
            sale = f"{payload['address']}:{Decimal(payload['amount_minor']).scaleb(-6)}"
        else:
            sale = (payload.get("url") or payload["content"]).split("/")[-1]
        call(f"{self.simulator(order['method'])}/pay/{sale}?outcome=pay", switches.encode())
        return order

    def switch(self, switches):
        for method in METHODS:
            assert call(f"{self.simulator(method)}/switches", switches.encode())[0] == 200


def ids(events, order, event_type):
    return {one["id"] for one in events if (one["order_no"], one["event_type"]) == (order["order_no"], event_type)}


def told_under_one_id(shop, order, event_type):
    until(f"{event_type} of {order}", lambda: ids(shop.accepted, order, event_type))
    assert len(ids(shop.accepted + shop.refused, order, event_type)) == 1, order


def leave_work_under_way(site):
    refunding = [site.pay(site.order(method)) for method in REFUNDING]
    until("the first webhooks", lambda: all(site.view(one)["fulfillment_status"] == "fulfilled" for one in refunding))
    site.shop.is_up = False
    undelivered = [site.pay(site.order(method)) for method in METHODS]
    until("refused webhooks", lambda: all(ids(site.shop.refused, one, "payment.succeeded") for one in undelivered))
    unheard, unpaid = ([site.order(method) for method in METHODS] for _ in range(2))
    down = "fail_calls=true&drop_callbacks=true"
    site.switch(down)
    for order in unheard:
        site.pay(order, down)
    for order in refunding:
        site.signed("refunds", {"order_no": order["order_no"], "biz_refund_ref": "r1"})
    assert {site.view(one)["status"] for one in unheard + unpaid} == {"pending"}
    assert {site.view(one)["status"] for one in refunding + undelivered} == {"paid"}
    return {"refunding": refunding, "undelivered": undelivered, "unheard": unheard, "unpaid": unpaid}


def finish_the_work(site, work):
    orders = list(chain(*work.values()))
    site.shop.is_up = True
    site.switch("")
    for order in work["unpaid"]:
        site.pay(order)
    for order in orders:
        told_under_one_id(site.shop, order, "payment.succeeded")
    for order in work["refunding"]:
        told_under_one_id(site.shop, order, "refund.succeeded")
    kinds = sorted(row["kind"] for row in site.admin("ledger?limit=100"))
    assert kinds == ["payment"] * len(orders) + ["refund"] * len(REFUNDING), kinds
    for method in METHODS:
        offset = 8 * 3600 if method in ["alipay", "wechatpay"] else 0
        day = ["--account", f"{method}-sandbox", "--date", time.strftime("%F", time.gmtime(time.time() + offset))]
        subprocess.run([THIS, "reconcile", "--url", site.url, "--token", TOKEN, *day], check=True, capture_output=True)
    assert not site.admin("cases") and not site.admin("tasks?status=failed")
    return orders


def record(site, work, views, folder):
    folder.mkdir()
    sqlite3.connect(site.folder / "data/paylatch.db").execute("VACUUM INTO ?", [str(site.folder / "whole.db")])
    (folder / "paylatch.db.gz").write_bytes(gzip.compress((site.folder / "whole.db").read_bytes()))
    unsent = sorted(set().union(*(ids(site.shop.refused, one, "payment.succeeded") for one in work["undelivered"])))
    notes = {"killed_at": time.strftime("%FT%TZ", time.gmtime()), "orders": views, "unsent_webhooks": unsent}
    (folder / "contents.json").write_text(json.dumps(notes) + "\n")


def upgrade_and_roll_back(keeps_format_1):
    with tempfile.TemporaryDirectory() as folder, (site := Site(Path(folder))).simulators(EARLIER), site.simulators(THIS):
        site.configure()
        with site.gateway(EARLIER):
            work = leave_work_under_way(site)
            views = [site.view(order) for order in chain(*work.values())]
        if keeps_format_1 and "RECORD_DATA" in os.environ:
            record(site, work, views, Path(os.environ["RECORD_DATA"]))
        with site.gateway(THIS, *["--keep-format-1"] * keeps_format_1):
            orders = finish_the_work(site, work)
            newer = site.signed("orders", {"sku": "pro_year", "method": "clink", "allowed_methods": ["clink"]})
            left_open = site.order("clink")
        with site.gateway(EARLIER):
            unreadable = [order for order in orders if site.view(order) == 503]
            assert site.view(newer) == 503
            assert bool(unreadable) != keeps_format_1, unreadable
            if keeps_format_1:
                assert len(site.admin("ledger?limit=100")) == len(orders) + len(REFUNDING)
                site.pay(left_open)
                told_under_one_id(site.shop, left_open, "payment.succeeded")
        with site.gateway(THIS):
            assert {site.view(order)["status"] for order in orders} == {"paid", "refunded"}
            assert site.view(newer)["status"] == "pending"
        print(f"{keeps_format_1=}: all is finished. A rollback cannot read {len(unreadable)} of {len(orders)} plain orders")


upgrade_and_roll_back(keeps_format_1=True)
upgrade_and_roll_back(keeps_format_1=False)
