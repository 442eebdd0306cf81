"""A git repository behind a password, on loopback."""

import base64
import contextlib
import http.server
import os
import subprocess
import threading
from urllib.parse import urlsplit

USER = "reader"
PASSWORD = "s3cret-of-the-repository"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.on_request()
        proof = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        if self.headers["Authorization"] != f"Basic {proof}":
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()
            return
        target = urlsplit(self.path)
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": self.server.root,
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": target.path,
            "QUERY_STRING": target.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = subprocess.check_output(["git", "http-backend"], input=body, env=variables)
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply)

    do_POST = do_GET


@contextlib.contextmanager
def serve_git(folder, files, on_request=lambda: None):
    """Commits the files to the branch main, and gives its URL with the user and password in it."""
    repository = folder / "repository"
    repository.mkdir()
    for name, text in files.items():
        (repository / name).write_text(text)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in ["init -q -b main", "add .", "commit -q -m code"]:
        subprocess.run([*git, *command.split()], check=True)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.root, server.on_request = folder, on_request
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://{USER}:{PASSWORD}@127.0.0.1:{server.server_port}/repository"
        finally:
            server.shutdown()
