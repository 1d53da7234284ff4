"""What travels, and what need not."""

import contextlib
import json
import os
import random

import pytest

import harness
from registry import snapshots
from registry.conftest import Place
from registry.snapshots import BLOCK, MIB, STORE, ZEROS, weights
from workloads.folders import tmpfs_folder
from workloads.registry import Registry
from workloads.whole import refusal

ZSTD_MAGIC = bytes.fromhex("28b52ffd")
FIXTURE = harness.SOURCE / "tests/registry/artifact-1"


@pytest.mark.parametrize("is_encrypted", [True, False])
def test_a_snapshot_comes_back_with_its_holes_and_modes(secure_place, secure, folder, is_encrypted):
    place, data = secure_place, weights(200)
    blocks = [*data, *[ZEROS] * 1000, *data[:50], *[data[7]] * 300, b"a short last block"]
    original = snapshots.make(
        folder / "original", blocks, b"pages" + bytes(MIB) + os.urandom(70000)
    )
    (original / "store").chmod(0o711)
    if not is_encrypted:
        place.secrecy = []
    pushed = place.push(original)
    assert 0 < pushed["sent_bytes"] < 200 * BLOCK / 1.4 + 100_000

    pulled = place.pull(original, pushed["transfer"]["digest"])
    assert pulled["received_bytes"] == pytest.approx(pushed["sent_bytes"], abs=5000)
    assert pulled["bytes"] == pushed["bytes"] > 551 * BLOCK
    assert (place.pulled / STORE).stat().st_blocks * 512 < 600 * BLOCK
    with tmpfs_folder(64 * MIB) as memory:
        place.pull(original, to=memory / "snapshot")
    for layer in secure.layers(pushed["transfer"]["digest"]):
        assert secure.blob(layer).read_bytes()[1:].startswith(ZSTD_MAGIC) != is_encrypted


def second_version(blocks):
    """Every block has moved, and one in 25 is new."""
    changed, fresh = list(blocks), weights(len(blocks) // 25, "fresh")
    for place, block in zip(random.Random(0).sample(range(len(blocks)), len(fresh)), fresh):
        changed[place] = block
    return [ZEROS] * 7 + changed, len(fresh) * BLOCK


@pytest.mark.parametrize("named", [True, False])
def test_only_new_blocks_travel_wherever_they_lie(place, folder, named):
    blocks = weights(500, "first")
    moved, new_bytes = second_version(blocks)
    first, second = snapshots.make(folder / "1", blocks), snapshots.make(folder / "2", moved)
    place.push(snapshots.make(folder / "other", [*weights(400, "other"), *blocks[:50]]), "zoo")
    place.push(first)
    pushed = place.push(second, "v2", *["--base", " v1 "] * named)
    assert pushed["sent_bytes"] < new_bytes
    assert pushed["bytes"] - pushed["transfer"]["reused_bytes"] in (new_bytes, new_bytes + BLOCK)

    place.pull(first)
    beside = place.pulled.with_name("second")
    flags, to = (["--base", place.pulled], None) if named else ([], beside)
    assert place.pull(second, "v2", *flags, to=to)["received_bytes"] < new_bytes


def test_a_damaged_neighbour_gives_only_its_sound_blocks(place, small):
    place.push(small)
    place.pull(small)
    with (place.pulled / STORE).open("r+b") as file:
        file.seek(2 * MIB + 50 * BLOCK)
        file.write(b"damage")
    pulled = place.pull(small, to=place.pulled.with_name("again"))
    assert pulled["bytes"] - pulled["transfer"]["reused_bytes"] == BLOCK


def test_deleting_the_base_and_collecting_garbage_harms_nothing(folder):
    blocks = weights(2100)
    first = snapshots.make(folder / "1", blocks)
    second = snapshots.make(folder / "2", second_version(blocks[:1000])[0])
    with contextlib.closing(Registry(folder / "registry")) as registry:
        place = Place(registry.host, folder)
        old = place.push(first)["transfer"]["digest"]
        new = place.push(second, "v2")["transfer"]["digest"]
        shared, unused = registry.layers(old)[1:]
        assert shared in registry.layers(new) and unused not in registry.layers(new)
        harness.run("skopeo", "delete", "--tls-verify=false", "docker" + place.address()[3:])
        registry.collect_garbage()
        assert not registry.blob(unused).exists()
        assert place.pull(second, "v2")["received_bytes"] < 1100 * BLOCK / 1.4


def test_blocks_that_the_registry_has_lost_are_sent_again(place, plain, small):
    pushed = place.push(small)
    plain.blob(plain.layers(pushed["transfer"]["digest"])[1]).unlink()
    assert "refuses to give the blob" in place.refusal(resumes=True)
    place.push(small, "v2")
    place.pull(small, "v2")


@pytest.mark.parametrize("is_encrypted", [True, False])
@pytest.mark.parametrize("harm", [lambda blob: blob[::-1], lambda blob: blob[:-9]])
def test_a_push_afresh_mends_what_the_registry_has_damaged(place, plain, small, harm, is_encrypted):
    place.secrecy *= is_encrypted
    blob = plain.blob(plain.layers(place.push(small)["transfer"]["digest"])[1])
    blob.write_bytes(harm(blob.read_bytes()))
    assert place.refusal().endswith("; push the snapshot again with --afresh")
    place.push(small, "v1", "--afresh")
    place.pull(small)


def test_a_base_that_is_barely_alike_costs_a_new_node_nothing(place, folder):
    old, new = weights(640, "old"), weights(640, "new")
    new[::40] = old[::40]
    place.push(snapshots.make(folder / "old", old))
    place.push(second := snapshots.make(folder / "new", new), "v2", "--base", "v1")
    assert place.pull(second, "v2")["received_bytes"] < 640 * BLOCK / 1.4


@pytest.mark.parametrize("tag", ["encrypted", "unencrypted"])
def test_version_1_is_read_whole(place, tag):
    """The fixture has frames of both layouts, and its key is the tests' own."""
    address = "docker" + place.address()[3:]
    harness.run("skopeo", "copy", "--dest-tls-verify=false", f"oci:{FIXTURE}:{tag}", address)
    place.secrecy *= tag == "encrypted"
    place.act(*place.pull_words())
    assert snapshots.contents(place.pulled) == json.loads((FIXTURE / "contents.json").read_text())


def test_a_damaged_snapshot_is_not_pushed(place, small):
    with (small / STORE).open("r+b") as file:
        file.seek(2 * MIB + BLOCK)
        file.write(b"damage")
    assert f"{STORE} is damaged" in refusal("push", small, place.address(), "--unencrypted")
    assert "there is nothing at" in place.refusal()


def test_nothing_but_the_snapshot_is_pushed(place, small, folder):
    expected = snapshots.contents(small)
    (small / "key").write_text("left here by mistake")
    place.push(small)
    place.act(*place.pull_words())
    assert snapshots.contents(place.pulled) == expected
    (small / "images/link").symlink_to(place.key)
    assert "is a link" in refusal("push", small, place.address(), "--unencrypted")


def test_a_folder_without_room_is_refused_before_the_fetch(place, folder):
    """On tmpfs, each of these blocks takes a huge page."""
    blocks = [each for block in weights(3) for each in (block, *[ZEROS] * 63)]
    place.push(snapshots.make(folder / "sparse", blocks))
    (folder / "tight").mkdir()
    script = 'mount -t tmpfs -o size=4m tight tight; "$@"; echo $?; ls tight'
    words = harness.CKSCOPE, *place.pull_words(to="tight/snapshot")
    done = harness.run("unshare", "-rm", "sh", "-c", script, "sh", *words, cwd=folder)
    assert done.stdout == "1\n" and "the snapshot needs 6.39" in done.stderr
