"""Real git servers on loopback."""

import base64
import getpass
import os
import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.helpers import eventually, git, save

GIT = shutil.which("git")
PASSWORD = "correct-h0rse"


class QuietHandler(BaseHTTPRequestHandler):
    def reply(self, status, headers, content):
        self.send_response(status)
        for header in (headers | {"Content-Length": len(content)}).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def serving(handler, certificate=None, client_ca=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            if client_ca:
                context.load_verify_locations(client_ca)
                context.verify_mode = ssl.CERT_REQUIRED
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http{'s' * bool(certificate)}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def http_remote(bare, certificate=None):
    """`git http-backend` behind a password. Yields the URL."""
    if not Path(git(bare, "--exec-path"), "git-http-backend").exists():
        pytest.skip("git http-backend is not installed")
    environment = dict(os.environ)

    class Handler(QuietHandler):
        def do_GET(self):
            body = self.body()
            if self.headers["Authorization"] != "Basic " + base64.b64encode(f"ada:{PASSWORD}".encode()).decode():
                return self.reply(401, {"WWW-Authenticate": 'Basic realm="git"'}, b"")
            path, _, query = self.path.partition("?")
            request = {
                "GIT_PROJECT_ROOT": str(bare.parent),
                "GIT_HTTP_EXPORT_ALL": "1",
                "REMOTE_USER": "ada",
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "REQUEST_METHOD": self.command,
                "CONTENT_TYPE": self.headers["Content-Type"] or "",
                "HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "",
                "GIT_PROTOCOL": self.headers["Git-Protocol"] or "",
            }
            output = subprocess.run([GIT, "http-backend"], env=environment | request, input=body, capture_output=True)
            head, _, content = output.stdout.partition(b"\r\n\r\n")
            headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
            return self.reply(int(headers.pop("Status", "200")[:3]), headers, content)

        do_POST = do_GET

        def body(self):
            if self.headers["Transfer-Encoding"] != "chunked":
                return self.rfile.read(int(self.headers["Content-Length"] or 0))
            data = b""
            while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
                data += chunk
            return data

    with serving(Handler, certificate) as root:
        yield f"{root}/{bare.name}"


def self_signed(folder):
    """One file with a key and its certificate for the loopback address."""
    openssl = shutil.which("openssl") or pytest.skip("openssl is not installed")
    request = [
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:prime256v1",
        "-nodes",
        "-subj",
        "/CN=test",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    ]
    subprocess.run(
        [openssl, *request, "-keyout", "tls.key", "-out", "tls.crt"], cwd=folder, check=True, capture_output=True
    )
    return save(folder, "tls.pem", (folder / "tls.key").read_bytes() + (folder / "tls.crt").read_bytes())


@contextmanager
def ssh_remote(bare, folder):
    """OpenSSH with keys of its own. Yields the URL, and an ssh command that reads no settings of this machine."""
    sshd = shutil.which("sshd", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not sshd or not shutil.which("ssh") or (os.geteuid() == 0 and not Path("/run/sshd").is_dir()):
        pytest.skip("OpenSSH's server is not set up; .ci/run shows how")
    for name in ("host", "key", "stranger"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    port = unused_port()
    options = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": folder / "host",
        "AuthorizedKeysFile": folder / "key.pub",
        "PidFile": "none",
        "StrictModes": "no",
        "PasswordAuthentication": "no",
        "KbdInteractiveAuthentication": "no",
        "PermitUserRC": "no",
        "KexAlgorithms": "curve25519-sha256",  # the default is several times slower
        "SetEnv": f"HOME={folder}",
    }
    (folder / "sshd_config").write_bytes("".join(f"{key} {value}\n" for key, value in options.items()).encode())
    (folder / "known").write_bytes(f"[127.0.0.1]:{port} ".encode() + (folder / "host.pub").read_bytes())
    server = subprocess.Popen([sshd, "-D", "-e", "-f", folder / "sshd_config"], stderr=subprocess.DEVNULL)

    try:
        eventually(lambda: is_listening(port))
        command = f"ssh -F none -oIdentitiesOnly=yes -oUserKnownHostsFile={folder}/known -i {folder}/key"
        yield f"ssh://{getpass.getuser()}@127.0.0.1:{port}{bare}", command
    finally:
        server.terminate()
        server.wait()


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
