"""Proxies on loopback that record what passes through them. They connect only to loopback."""

import base64
import select
import socket
import struct
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler
from types import SimpleNamespace
from urllib.parse import urlsplit

from tests.servers import QuietHandler, serving


def _relay(client, port, first=b""):
    with socket.create_connection(("127.0.0.1", port)) as server, suppress(OSError):
        server.sendall(first)
        while True:
            for source in select.select([client, server], [], [])[0]:
                if not (data := source.recv(1 << 16)):
                    return
                (server if source is client else client).sendall(data)


@contextmanager
def http_proxy(login=None, certificate=None):
    """`login` is `user:password`. Yields its `url`, the `ports` that it connected to, and the `logins` it was sent."""
    proxy = SimpleNamespace(ports=[], logins=[])

    class Handler(QuietHandler):
        rbufsize = 0  # a request's body is left for the relay

        def do_GET(self):
            given = self.headers["Proxy-Authorization"]
            proxy.logins += [given] if given else []
            if login and given != f"Basic {base64.b64encode(login.encode()).decode()}":
                return self.reply(407, {"Proxy-Authenticate": 'Basic realm="proxy"', "Connection": "close"}, b"")
            if self.command == "CONNECT":
                port, head = int(self.path.rpartition(":")[2]), ""
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                port, path = urlsplit(self.path).port, self.path.split("/", 3)[3]
                headers = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
                head = f"{self.command} /{path} HTTP/1.1\r\n{headers}\r\n"
            proxy.ports.append(port)
            return _relay(self.connection, port, head.encode())

        do_POST = do_PATCH = do_CONNECT = do_GET

    with serving(Handler, certificate) as proxy.url:
        yield proxy


@contextmanager
def socks_proxy(login):
    """SOCKS 5 with a password, for IPv4 addresses."""
    proxy = SimpleNamespace(ports=[])

    class Handler(StreamRequestHandler):
        rbufsize = 0

        def field(self):
            return self.rfile.read(self.rfile.read(1)[0])

        def handle(self):
            self.rfile.read(1)
            self.field()
            self.wfile.write(b"\5\2")
            self.rfile.read(1)
            if b":".join([self.field(), self.field()]).decode() != login:
                self.wfile.write(b"\1\1")
                return
            self.wfile.write(b"\1\0")
            proxy.ports += struct.unpack("!8xH", self.rfile.read(10))
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            _relay(self.connection, proxy.ports[-1])

    with serving(Handler) as url:
        proxy.url = url.replace("http", "socks5")
        yield proxy
