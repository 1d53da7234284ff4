"""Nothing from the network is trusted, and what users type is taken as they mean it."""

import base64
import hashlib
import json
import random
import struct
import urllib.request

import pytest

import harness
from registry.snapshots import BLOCK, make, store_hash
from workloads.whole import refusal

MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json"
FOLDER, PLAIN, STORE = range(3)


def test_the_key_must_be_the_right_one_and_is_not_ignored(place, small):
    place.push(small)
    place.key.write_text("cd" * 32)
    assert "was encrypted with another key" in place.refusal()
    secrecy, place.secrecy = place.secrecy, []
    assert "is encrypted; name its key with --key-file" in place.refusal()
    place.push(small)
    place.pull(small)
    place.secrecy = secrecy
    assert "is not encrypted" in place.refusal()


@pytest.mark.parametrize("is_encrypted", [True, False])
def test_no_changed_bit_gets_through(place, proxy, plain, small, is_encrypted):
    def flip(request):
        status, headers, body = request.forward()
        if victim in request.path:
            body = bytearray(body)
            body[choice.randrange(len(body))] ^= 1 << choice.randrange(8)
        return status, headers, body

    place.secrecy *= is_encrypted
    digest = place.push(small)["transfer"]["digest"]
    changed, choice, proxy.rule = place.through(proxy), random.Random(1), flip
    changed.secrecy = place.secrecy
    for victim in [digest, *plain.layers(digest)] * 4:
        said = changed.refusal(digest)
        assert "has been changed" in said and victim in said


def test_frames_of_one_key_and_size_cannot_change_places(place, plain, folder):
    """The first frame has the manifest. The others have noise, which does not shrink."""
    noise = random.Random(0)
    original = make(folder / "noise", [noise.randbytes(BLOCK) for _ in range(4 * 32 - 3)])
    (blob,) = map(plain.blob, plain.layers(place.push(original)["transfer"]["digest"])[1:])
    size, content = 12 + 1 + 10 + 8 * 3 + 32 * BLOCK + 16, blob.read_bytes()
    blob.write_bytes(content[: -2 * size] + content[-size:] + content[-2 * size : -size])
    assert "fails its check" in place.refusal()


def frame(content, claimed_size=None):
    """Unencrypted, as one raw block of zstd."""
    header = struct.pack("<IBQ", 0xFD2FB528, 0xE0, claimed_size or len(content))
    return b"\0" + header + (len(content) << 3 | 1).to_bytes(3, "little") + content


class Forgery:
    """An unencrypted snapshot, written from the format's description and not by ckscope."""

    def __init__(self):
        self.block = b"{}".ljust(BLOCK, b"\0")
        self.sent, self.catalog_size, self.changes = self.block, None, {}
        self.files = [(".", FOLDER, 0), ("manifest.json", PLAIN, 2)]
        self.places, self.mode = [1], 0o600

    def catalog(self, blob):
        counts = struct.pack("<12s5I", b"CKSCATALOG", 1, 1, 1, len(self.files), len(self.places))
        blobs = hashlib.sha256(blob).digest() + struct.pack("<3I", 1, len(blob), 1)
        blocks = hashlib.sha256(self.block).digest() + store_hash(self.sent)
        files = b"".join(
            struct.pack("<256sIIQ80x", path.encode(), kind, self.mode, size)
            for path, kind, size in self.files
        )
        places = struct.pack(f"<{len(self.places)}I", *self.places)
        return frame(counts + blobs + blocks + files + places, self.catalog_size)

    def publish(self, place):
        def ask(method, path, body=b"", kind="application/octet-stream"):
            url = f"http://{place.host}{path}"
            request = urllib.request.Request(url, body, {"Content-Type": kind}, method=method)
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)

        def put(content):
            digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
            session = ask("POST", f"/v2/{place.name}/blobs/uploads/").headers["Location"]
            ask("PUT", f"{session}&digest={digest}", content)
            return dict(mediaType="application/octet-stream", digest=digest, size=len(content))

        blob, sample = frame(self.sent), base64.b64encode(frame(bytes(256))).decode()
        manifest = dict(schemaVersion=2, mediaType=MANIFEST_TYPE, config=put(b"{}"))
        manifest["artifactType"] = "application/vnd.ckscope.snapshot.v1"
        manifest["layers"] = [put(self.catalog(blob)) | self.changes.pop("catalog", {}), put(blob)]
        manifest["annotations"] = {"ckscope.cipher": "none", "ckscope.sample": sample}
        text = json.dumps(manifest | self.changes).encode()
        ask("PUT", f"/v2/{place.name}/manifests/v1", text, MANIFEST_TYPE)
        place.secrecy = []


def test_a_sound_forgery_is_pulled_but_opens_nothing_to_others(place):
    forgery = Forgery()
    forgery.mode = 0o7777
    forgery.publish(place)
    place.act(*place.pull_words())
    assert (place.pulled / "manifest.json").read_text() == "{}"
    assert {path.stat().st_mode & 0o7777 for path in (place.pulled, *place.pulled.glob("*"))} == {
        0o755
    }


@pytest.mark.parametrize(
    "path",
    [
        "../out",
        "/tmp/out",
        "a/../../out",
        "a/..",
        "a//b",
        "./b",
        "",
        "no/folder",
        "a",
        "unfinished",
    ],
)
def test_a_path_must_be_a_new_name_inside(place, path):
    forgery = Forgery()
    forgery.files += [("a", FOLDER, 0), (path, PLAIN, 0)]
    forgery.publish(place)
    assert f"has the path '{path}', which is no new name inside" in place.refusal()


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"files": [(".", FOLDER, 0), ("big", PLAIN, 1 << 60)]}, "larger than the limit of 4 TiB"),
        ({"files": [(".", FOLDER, 0), ("a.store", STORE, 4096)]}, "damaged record of a.store"),
        ({"files": [(".", FOLDER, 0), ("other", PLAIN, 2)]}, "has no manifest.json"),
        ({"places": [2]}, "damaged catalog"),
        ({"places": [1, 1]}, "damaged catalog"),
        ({"catalog_size": 1 << 40}, "its catalog, the blob"),
        ({"sent": b"a block with the store's hash".ljust(BLOCK)}, "fails its check"),
        ({"changes": {"catalog": {"size": 1 << 40}}}, "larger than the limit of 2.00 GB"),
        ({"changes": {"artifactType": "application/vnd.ckscope.snapshot.v2"}}, "a newer ckscope"),
        ({"changes": {"artifactType": "application/other"}}, "is no snapshot of ckscope's"),
        ({"changes": {"annotations": {}}}, "has a damaged manifest"),
    ],
)
def test_a_forgery_is_refused(place, changes, message):
    forgery = Forgery()
    vars(forgery).update(json.loads(json.dumps(changes)) if "changes" in changes else changes)
    forgery.publish(place)
    assert message in place.refusal()


def test_an_endless_manifest_is_refused(place, proxy):
    proxy.rule = lambda request: (200, {}, b" " * (5 << 20))
    assert "larger than the limit of 4 MiB" in place.through(proxy).refusal()


def test_a_registrys_words_stay_text(place, proxy):
    words = json.dumps({"errors": [{"message": "\x1b[2Jgone\nckscope: fine"}]}).encode()
    proxy.rule = lambda request: (400, {}, words)
    said = place.through(proxy).refusal()
    assert "gone" in said and "\x1b" not in said


def test_a_key_is_the_same_however_it_is_saved(place, small):
    key = random.Random(0).randbytes(32)
    place.key.write_bytes(key)
    place.push(small)
    wrapped = base64.b64encode(key).decode()
    for text in (
        f"{key.hex()}\n",
        f"\ufeff {key.hex().upper()}\r\n",
        f"{wrapped[:9]}\n{wrapped[9:]}",
    ):
        place.key.write_text(text)
        place.pull(small)


@pytest.mark.parametrize("text", ["", "ab" * 31, "correct horse battery staple " * 3, "a" * 5000])
def test_what_is_no_key_is_refused(place, text):
    place.key.write_text(text)
    assert "is no key" in place.refusal()


def test_an_address_may_be_typed_in_any_usual_way(place, plain, small):
    digest = place.push(small, "latest")["transfer"]["digest"]
    name = f"localhost:{plain.port}/{place.name}"
    for address in (
        f" OCI://{name.upper()} ",
        name,
        f"docker://{name}/",
        f"{name}:x@{digest.upper()}",
    ):
        harness.ckscope("pull", address, "--to", place.new_node(), *place.secrecy)


@pytest.mark.parametrize(
    "line, message",
    [
        ("push s oci://localhost/a:b", "--key-file FILE, or say --unencrypted"),
        ("push s oci://localhost/a:b --unencrypted --key-file k", "either"),
        ("push oci://localhost/a:b s --unencrypted", "folder first"),
        (f"push s oci://localhost/a@sha256:{'0' * 64} --unencrypted", "needs a tag"),
        ("push s oci://localhost/a --unencrypted --base oci://localhost/b:c", "same repository"),
        ("pull oci://localhost --to s", "is no address"),
        ("pull oci://localhost/a@sha256:12 --to s", "is no address"),
        ("pull oci://localhost/a", "needs --to"),
        ("restore s --key-file k", "is for a snapshot in a registry"),
        ("run --snapshots s --ready x --unencrypted -- true", "is for --registry"),
        ("run --snapshots s --ready x --registry oci://localhost/a -- true", "--key-file FILE"),
        ("run --snapshots s --ready x --registry localhost/a:b --unencrypted -- true", "alone"),
    ],
)
def test_usage(line, message, folder):
    assert message in refusal(*line.split(), status=2, cwd=folder)


def test_a_folder_of_the_users_is_never_taken_for_a_pulls(place, small):
    place.push(small)
    words = place.pull_words()
    own = place.pulled.with_suffix(".pulling") / "notes"
    own.parent.mkdir(parents=True)
    own.write_text("mine")
    assert "is in the way" in refusal(*words) and own.read_text() == "mine"
    assert "it is not empty" in refusal(*place.pull_words(to=small))
