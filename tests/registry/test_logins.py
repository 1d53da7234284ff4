"""TLS, and the logins that Docker and Podman keep."""

import contextlib
import json
import os
import shutil
import urllib.parse

import pytest

import harness
from registry.proxy import Proxy
from workloads.registry import PASSWORD, USER, Registry, basic


def write(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings))


@pytest.fixture
def stranger(secure_place, small):
    """There is a snapshot, and no login."""
    secure_place.push(small)
    del secure_place.env["REGISTRY_AUTH_FILE"]
    return secure_place


def test_the_printed_remedy_logs_in(stranger, secure, small, folder):
    assert "(no login was found); log in to" in stranger.refusal()
    (folder / "xdg_runtime_dir").mkdir()
    trust = "--cert-dir", secure.certificate.parent
    harness.run("skopeo", "login", *trust, "-u", USER, "-p", PASSWORD, secure.host)
    stranger.pull(small)


@pytest.mark.parametrize(
    "path, key, entry",
    [
        ("home/.docker/config.json", "{host}", {"auth": basic()}),
        ("home/.docker/config.json", "https://{host}/v1/", dict(username=USER, password=PASSWORD)),
        ("xdg_config_home/containers/auth.json", "{host}/models", {"auth": basic()}),
    ],
)
def test_each_place_is_searched(stranger, small, folder, path, key, entry):
    wrong = {"auth": basic(password="wrong")}
    others = {f"{stranger.host}/mod": wrong, f"{stranger.host}0": wrong}
    write(folder / path, {"auths": {**others, key.format(host=stranger.host): entry}})
    stranger.pull(small)


def test_a_wrong_password_is_named_by_its_file(stranger, folder):
    stranger.env["DOCKER_CONFIG"] = folder
    write(folder / "config.json", {"auths": {stranger.host: {"auth": basic(password="hunter2")}}})
    said = stranger.refusal()
    assert f"the login is from {folder}/config.json" in said and "hunter2" not in said
    (folder / "config.json").write_text('{"auths": hunter2')
    assert stranger.refusal().endswith("config.json are damaged at line 1")


@pytest.mark.parametrize("setting", ["credsStore", "credHelpers"])
def test_a_helper_is_asked(stranger, small, folder, setting):
    value = "vault" if setting == "credsStore" else {stranger.host: "vault"}
    write(folder / "home/.docker/config.json", {setting: value, "auths": {stranger.host: {}}})
    assert "cannot run the credential helper docker-credential-vault" in stranger.refusal()
    helper, answer = folder / "docker-credential-vault", dict(Username=USER, Secret=PASSWORD)
    stranger.env["PATH"] = f"{folder}:{os.environ['PATH']}"
    helper.write_text("#!/bin/sh\necho credentials not found in native keychain; exit 1")
    helper.chmod(0o755)
    assert "no login was found" in stranger.refusal()
    helper.write_text("#!/bin/sh\nexec sleep 1000")
    # On a busy host, the registry itself can miss that time.
    harness.eventually(lambda: "not answer within 2 s" in stranger.refusal("v1", "--timeout=0.3"))
    asks = f'[ "$1 $(cat)" = "get {stranger.host}" ]'
    helper.write_text(f"#!/bin/sh\n{asks} && echo '{json.dumps(answer)}'")
    stranger.pull(small)


def test_tls_is_checked_also_on_loopback(secure_place, secure, small, folder):
    secure_place.push(small)
    del secure_place.env["SSL_CERT_FILE"]
    for flags in [], ["--plain-http"]:
        assert "is not trusted" in secure_place.refusal("v1", *flags)
    certificates = folder / "xdg_config_home/containers/certs.d" / secure.host
    with contextlib.closing(Registry(folder / "another", secure=True)) as another:
        shutil.copytree(another.certificate.parent, certificates)
    secure_place.env["SSL_CERT_FILE"] = secure.certificate
    secure_place.pull(small)
    del secure_place.env["SSL_CERT_FILE"]
    for ours, others in ("a.crt", "b.crt"), ("b.crt", "a.crt"):
        shutil.copy(secure.certificate, certificates / ours)
        shutil.copy(another.certificate, certificates / others)
        secure_place.pull(small)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount")
@pytest.mark.parametrize("has_own", [True, False], ids=["beside an own", "alone"])
@pytest.mark.parametrize("form", ["one file", "hashed links"])
def test_the_systems_authorities_are_trusted(secure_place, secure, small, folder, form, has_own):
    secure_place.push(small)
    systems = folder / "certs"
    systems.mkdir()
    if form == "one file":
        shutil.copy(secure.certificate, systems / "ca-certificates.crt")
    else:
        shutil.copy(secure.certificate, systems / "tests.pem")
        harness.run("openssl", "rehash", systems)
    del secure_place.env["SSL_CERT_FILE"]
    if has_own:
        with contextlib.closing(Registry(folder / "another", secure=True)) as another:
            secure_place.env["SSL_CERT_FILE"] = another.certificate
    mount = "unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/ssl/certs && exec "$@"'
    harness.run(*mount, systems, harness.CKSCOPE, *secure_place.pull_words(), env=secure_place.env)


def test_a_client_key_with_a_passphrase_asks_nothing(secure_place, secure, folder):
    certificates = folder / "xdg_config_home/containers/certs.d" / secure.host
    certificates.mkdir(parents=True)
    shutil.copy(secure.certificate, certificates / "client.cert")
    encrypt = "openssl pkey -aes256 -passout pass:secret -in".split()
    harness.run(*encrypt, secure.folder / "tls.key", "-out", certificates / "client.key")
    assert "client.key" in secure_place.refusal()


def test_plain_http_beyond_loopback_must_be_asked_for(place, plain, small):
    """The address leads to our own registry, but is not one of loopback's."""
    place.push(small)
    place.host, place.env = f"0.0.0.0:{plain.port}", {"no_proxy": "*"}
    assert "add --plain-http" in place.refusal()
    place.pull(small, "v1", "--plain-http")


class Tokens:
    """Each is good for three requests. Blobs are with `storage`, which needs none."""

    def __init__(self, proxy, storage):
        self.proxy, self.storage, self.uses, self.forms = proxy, storage, {}, []

    def give(self, request):
        form = dict(urllib.parse.parse_qsl(request.path.partition("?")[2] or request.body.decode()))
        self.forms.append(form)
        if request.headers["Authorization"] != f"Basic {basic()}" and "me" not in form.values():
            return (401,)
        token = str(len(self.forms))
        self.uses[f"Bearer {token}"] = 3
        name = "token" if request.command == "GET" else "access_token"
        return 200, {}, json.dumps({name: token}).encode()

    def __call__(self, request):
        if request.path.startswith("/token"):
            return self.give(request)
        token = request.headers["Authorization"]
        self.uses[token] = self.uses.get(token, 0) - 1
        if self.uses[token] < 0:
            challenge = f'Bearer service="our registry", realm="http://{self.proxy.host}/token"'
            return 401, {"WWW-Authenticate": challenge}
        if request.gets_blob:
            return 307, {"Location": f"http://{self.storage.host}{request.path}"}
        if request.command == "POST":
            status, headers, body = request.forward()
            return status, {"Location": f"http://{self.storage.host}{headers['Location']}"}, body


@pytest.mark.parametrize("entry", [{"auth": basic()}, {"identitytoken": "me"}])
def test_tokens_are_renewed_and_storage_gets_none(place, proxy, plain, small, folder, entry):
    guarded = place.through(proxy)
    with contextlib.closing(Proxy(plain.host)) as storage:
        tokens = proxy.rule = Tokens(proxy, storage)
        assert "gives no token, with status 401" in guarded.refusal()
        write(folder / "home/.docker/config.json", {"auths": {proxy.host: entry}})
        guarded.push(small)
        assert len(tokens.uses) > 3
        assert tokens.forms[-1]["scope"] == f"repository:{place.name}:pull,push"
        guarded.pull(small)
        assert tokens.forms[-1]["scope"].endswith(":pull")
        assert tokens.forms[-1]["service"] == "our registry"
        assert {request.command for request in storage.seen} == {"GET", "PUT"}

        storage.rule = lambda request: (401, {"WWW-Authenticate": f'Bearer realm="{trap}"'})
        trap = f"http://{storage.host}/trap"
        said = guarded.refusal()
        assert f"the storage of {proxy.host}, refuses" in said and "log in" not in said
        assert not [it for it in storage.seen if it.headers["Authorization"] or "trap" in it.path]
