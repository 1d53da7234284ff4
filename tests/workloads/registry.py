"""Debian's docker-registry on loopback."""

import base64
import contextlib
import json
import os
import socket
import subprocess
from pathlib import Path
from typing import Any

import harness

USER, PASSWORD = "ada", "pass:word"
HASHED = (
    "$2y$04$ZVzO0OfnolBoAkN0rQdnKOTCZilx1bL2OlD4axgRP8ZUsvUMpNhGe"  # bcrypt, at its lowest cost
)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port: int = free.getsockname()[1]
        return port


def basic(user: str = USER, password: str = PASSWORD) -> str:
    return base64.b64encode(f"{user}:{password}".encode()).decode()


class Registry:
    """A secure one has TLS and a password, and `env` has what a client needs for both."""

    def __init__(self, folder: Path, secure: bool = False) -> None:
        folder.mkdir(parents=True)
        self.folder, self.port = folder, free_port()
        self.host, self.certificate = f"127.0.0.1:{self.port}", folder / "certs/ca.crt"
        self.env: dict[str, object] = {}
        storage = {"filesystem": {"rootdirectory": str(folder)}, "delete": {"enabled": True}}
        settings: Any = {"version": "0.1", "storage": storage, "log": {"level": "error"}}
        settings["http"] = {"addr": self.host, "secret": "none", "relativeurls": True}
        if secure:
            settings["http"]["tls"] = self._make_certificate()
            (folder / "users").write_text(f"{USER}:{HASHED}\n")
            settings["auth"] = {"htpasswd": {"realm": "tests", "path": str(folder / "users")}}
            self.env = {"SSL_CERT_FILE": self.certificate, "REGISTRY_AUTH_FILE": folder / "auth"}
            (folder / "auth").write_text(json.dumps({"auths": {self.host: {"auth": basic()}}}))
        (folder / "settings.yml").write_text(json.dumps(settings))
        self._process = subprocess.Popen(
            ["docker-registry", "serve", str(folder / "settings.yml")],
            env={"PATH": os.environ["PATH"]},  # it takes any REGISTRY_* for a setting
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        harness.eventually(self._listens)

    def _make_certificate(self) -> dict[str, str]:
        self.certificate.parent.mkdir()
        key = self.folder / "tls.key"
        kind = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes".split()
        names = "-subj", f"/CN=tests-{self.port}", "-addext", "subjectAltName=IP:127.0.0.1"
        harness.run(
            *f"openssl req -x509 -keyout {key} -out".split(), self.certificate, *kind, *names
        )
        return {"certificate": str(self.certificate), "key": str(key)}

    def _listens(self) -> bool:
        assert self._process.poll() is None, "docker-registry has ended"
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False

    def blob(self, digest: str) -> Path:
        name = digest.removeprefix("sha256:")
        return self.folder / f"docker/registry/v2/blobs/sha256/{name[:2]}/{name}/data"

    def layers(self, digest: str) -> list[str]:
        """The catalog and then the blobs of frames, of the manifest with that digest."""
        return [layer["digest"] for layer in json.loads(self.blob(digest).read_text())["layers"]]

    def collect_garbage(self) -> None:
        harness.run("docker-registry", "garbage-collect", self.folder / "settings.yml")

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
