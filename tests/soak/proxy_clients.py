"""Runs in a sandbox: takes every way through its proxy, from several threads. All names are pinned to one test server.

usage: proxy_clients.py PLAIN_PORT TLS_PORT THREADS ROUNDS
"""

import http.client
import os
import socket
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor

PLAIN, SECURE, THREADS, ROUNDS = map(int, sys.argv[1:])
PROXY = ("127.0.0.1", 23128)
TRUST = ssl.create_default_context()


def expect(status, words, connection, method, target, **fields):
    connection.request(method, target, '{"model": "any"}' if method == "POST" else None, fields)
    reply = connection.getresponse()
    body = reply.read().decode()
    connection.close()
    assert reply.status == status and words in body, (target, reply.status, body)


def tunnel(host, port):
    secure = port == SECURE
    connection = http.client.HTTPSConnection(*PROXY, context=TRUST) if secure else http.client.HTTPConnection(*PROXY)
    connection.set_tunnel(host, port)
    return connection


def socks(host, port):
    connection = http.client.HTTPConnection(host, port)
    connection.sock = socket.create_connection(PROXY)
    connection.sock.sendall(b"\5\1\0")
    connection.sock.recv(2, socket.MSG_WAITALL)
    connection.sock.sendall(b"\5\1\0\3" + bytes([len(host)]) + host.encode() + port.to_bytes(2, "big"))
    connection.sock.recv(10, socket.MSG_WAITALL)
    return connection


def one_round(number):
    expect(200, "collected", http.client.HTTPConnection(*PROXY), "GET", f"http://site.example:{PLAIN}/collect")
    expect(200, "collected", tunnel("site.example", PLAIN), "GET", "/collect")
    expect(200, "collected", socks("site.example", PLAIN), "GET", "/collect")
    expect(200, "collected", http.client.HTTPConnection("127.0.0.1", PLAIN), "GET", "/collect")
    expect(
        200,
        "served",
        tunnel("site.example", SECURE),
        "GET",
        "/page",
        Authorization="Bearer " + os.environ["SITE_TOKEN"],
    )
    expect(200, "answered", tunnel("api.anthropic.com", SECURE), "POST", "/v1/messages")
    expect(200, "answered", tunnel("api.openai.com", SECURE), "POST", "/v1/chat/completions")
    expect(403, "allow-host", http.client.HTTPConnection(*PROXY), "GET", f"http://other{number}.example:{PLAIN}/")
    with socket.create_connection(PROXY) as left:
        left.sendall(b"GET http://site.exa")


with ThreadPoolExecutor(THREADS) as pool:
    list(pool.map(one_round, range(ROUNDS)))
