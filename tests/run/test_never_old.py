"""A snapshot never outlives the code, weights or settings that its server started from."""

import json
import os
import shutil
import sys

import pytest

import harness


def changed(app, cause, **options):
    replica = app.once("first", **options)
    assert len(replica.said) == 1 and cause in replica.said[0], replica.said
    return replica.state


def test_weights_and_variables(app):
    app.once("first")
    weights = app.folder / "model/weights"
    before = weights.stat()
    weights.write_text("other")
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert changed(app, f"{weights} has changed")["weights"] == "other"

    app.write("model/2.shard", "two")
    assert changed(app, "2.shard is new")["shards"] == ["one", "two"]
    assert len(app.entries) == 2
    assert changed(app, "differs in $KEY", env={"KEY": "secret"})["variables"]["KEY"] == "secret"
    assert "secret" not in "".join(path.read_text() for path in app.snapshots.glob("*/*.json"))

    # Back in a rollout, the one before the last fits.
    (app.folder / "model/2.shard").unlink()
    assert app.once("restored").state["shards"] == ["one"]
    app.write("model/1.shard", "new")
    changed(app, "1.shard has changed")
    app.write("model/1.shard", "one")
    assert app.once("restored").said == []


@pytest.mark.parametrize("prefix", [None, "bytecode"])
def test_a_source_of_which_python_reads_only_the_bytecode(app, prefix):
    env = {"PYTHONPYCACHEPREFIX": app.folder / prefix} if prefix else {}
    compile = [sys.executable, "-m", "compileall", "-q", app.folder / "packages"]
    harness.run(*compile, env=harness.environment(**env))
    app.once("first", env=env)
    app.write("packages/engine.py", "VERSION = 2")
    assert changed(app, "engine.py has changed", env=env)["version"] == 2


def test_what_the_start_downloaded_counts_and_what_it_compiled_does_not(app):
    weights, kernel = ".cache/huggingface/weights", ".triton/cache/kernel"
    app.write("settings.json", json.dumps({"weights": weights}))
    make = "mkdir -p $(dirname $f); [ -e $f ] || echo $f >$f; cat $f"
    app.command = [
        "sh",
        "-c",
        f'for f in {weights} {kernel}; do {make}; done; exec "$@"',
        "sh",
        *app.command,
    ]
    app.once("first", env={"HOME": app.folder})
    app.write(kernel, "compiled anew")
    app.once("restored", env={"HOME": app.folder})
    app.write(weights, "newer")
    assert changed(app, "weights has changed", env={"HOME": app.folder})["weights"] == "newer"


def test_a_moved_link_a_copy_and_a_node_without_weights(app):
    for version in "v1", "v2":
        app.write(f"data/{version}/weights", version)
    link = app.folder / "elsewhere/links/current"
    link.parent.mkdir(parents=True)
    link.symlink_to(app.folder / "data/v1")
    app.write("settings.json", json.dumps({"weights": str(link / "weights")}))
    (app.folder / "latest").symlink_to(app.folder)
    app.once("first", env={"HOLD": "server.log"})

    link.unlink()
    link.symlink_to(app.folder / "data/v2")
    state = changed(app, f"the link {link} leads to other files", env={"HOLD": "server.log"})
    assert state["weights"] == "v2"

    shutil.copytree(app.folder / "data/v2", app.folder / "data/copy")
    link.unlink()
    link.symlink_to(app.folder / "data/copy")
    app.write("server.log", "a log is no input")
    (app.folder / "latest").unlink()
    (app.folder / "latest").symlink_to(app.folder / "data")
    assert app.once("restored", env={"HOLD": "server.log"}).state["birth"] == state["birth"]

    link.unlink()
    link.symlink_to(app.folder / "data/v2")
    for name in "data", "model":
        shutil.rmtree(app.folder / name)
    assert app.once("restored", env={"HOLD": "server.log"}).state["weights"] == "v2"


def two_versions(app):
    for version in "v1", "v2":
        app.write(f"data/{version}/weights", version)
    (app.folder / "current").symlink_to("data/v1")
    app.write("settings.json", json.dumps({"weights": "current/weights"}))


@pytest.mark.parametrize(
    "change, name",
    [
        ("echo later >current/weights", "data/v1/weights"),
        ("ln -sfn data/v2 current", "current"),
        ("ln -sfn data/v2 current; rm -r data/v1", "data/v1/weights"),  # as in a ConfigMap
    ],
)
def test_what_changes_during_the_start_is_in_no_snapshot(app, change, name):
    two_versions(app)
    replica = app.once("ordinary", "--warm-up", change)
    assert f"{name} changed while the server started" in replica.said[1]
    assert not app.entries


def test_a_link_that_the_start_makes_and_then_leads_nowhere(app):
    two_versions(app)
    served = app.command
    app.command = ["sh", "-c", '[ -L current ] || ln -s data/v1 current; exec "$@"', "sh", *served]
    (app.folder / "current").unlink()
    app.once("first")
    (app.folder / "current").unlink()
    (app.folder / "current").symlink_to("data/v3")
    replica = app.launch()
    assert replica.process.wait(harness.TIMEOUT) == 1
    assert "current leads to other files" in replica.said[0]


def test_a_file_that_was_looked_for_in_vain(app):
    names = "model/chat.jinja", "etc/extra.yaml", ".env"
    app.write("etc/base.json", "{}")
    found = f"[name for name in {names} if os.path.exists(name)]"
    app.write("packages/engine.py", f"import os\nopen('etc/base.json').read()\nVERSION = {found}")
    assert app.once("first").state["version"] == []
    for name in "etc/result.json", "result.json", "model/README.md":
        app.write(name, "nothing looks for this")
    app.once("restored")
    for name in names:
        app.write(name, "new")
        assert changed(app, f"{name} is new")["version"][-1] == name


def test_a_package_that_is_installed_or_removed(app):
    found = "sorted(each.name for each in metadata.distributions(path=['packages']))"
    app.write("packages/engine.py", f"from importlib import metadata\nVERSION = {found}")
    app.write("packages/engine-1.dist-info/METADATA", "Name: engine")
    old = app.write("packages/old-1.dist-info/METADATA", "Name: old")
    app.once("first")
    shutil.rmtree(old.parent)
    assert changed(app, "old-1.dist-info is gone")["version"] == ["engine"]
    app.write("packages/plugin-1.dist-info/METADATA", "Name: plugin")
    assert changed(app, "plugin-1.dist-info is new")["version"] == ["engine", "plugin"]


def read_at_start(app, pattern):
    found = f"[open(name).read() for name in sorted(glob.glob({pattern!r}))]"
    app.write("packages/engine.py", f"import glob\nVERSION = {found}")


def test_a_file_of_settings_that_is_removed(app):
    read_at_start(app, "own.yaml")
    own, other = app.write("own.yaml", "old"), app.write("other.yaml", "not read")
    app.once("first")
    other.unlink()
    app.once("restored")
    own.unlink()
    assert changed(app, "own.yaml is gone")["version"] == []


def test_what_an_entrypoint_makes_is_not_missed_in_a_fresh_container(app):
    read_at_start(app, "own.yaml")
    app.write("template.yaml", "made")
    app.write("packages/engine-1.dist-info/METADATA", "")
    make = 'cp template.yaml own.yaml; mkdir packages/six-1.dist-info; exec "$@"'
    app.command = ["sh", "-c", make, "sh", *app.command]
    app.once("first")
    harness.run("rm", "-r", "own.yaml", "packages/six-1.dist-info", cwd=app.folder)
    assert app.once("restored").state["version"] == ["made"]


def test_a_first_package_in_a_folder_that_python_searches(app):
    env = {"HOME": app.folder, "PYTHONPATH": f"{harness.SOURCE / 'tests'}:{app.folder / 'extra'}"}
    app.once("first", env=env)
    for folder in "extra", ".local/lib/python{}.{}/site-packages".format(*sys.version_info):
        app.write(f"{folder}/plugin-1.dist-info/METADATA", "")
        changed(app, f"{folder}/plugin-1.dist-info is new", env=env)


def mount_as_kubernetes(app, volume, pod, files):
    shutil.rmtree(app.folder / volume, ignore_errors=True)
    for name, text in files.items():
        app.write(f"{volume}/..{pod}/{name}", text)
        (app.folder / volume / name).symlink_to(f"..data/{name}")
    (app.folder / volume / "..data").symlink_to(f"..{pod}")


@pytest.mark.parametrize("pattern, new", [("map/*.json", "b.json"), ("map/a.json", "b.yaml")])
def test_a_config_map_that_gains_a_key(app, pattern, new):
    read_at_start(app, pattern)
    for pod, kind in enumerate(["first", "restored"]):
        mount_as_kubernetes(app, "map", pod, {"a.json": "a"})
        app.once(kind)
    mount_as_kubernetes(app, "map", 2, {"a.json": "a", new: "b"})
    changed(app, f"{new} is new")


@pytest.mark.parametrize("volume", ["secrets/eks.amazonaws.com/account", "etc/ld.so.conf.d"])
def test_what_each_pod_has_of_its_own(app, volume):
    read_at_start(app, f"{volume}/*")
    for pod, kind in enumerate(["first", "restored"]):
        mount_as_kubernetes(app, volume, pod, {"token": f"of {pod}", f"{pod}.conf": ""})
        app.once(kind)


def test_the_links_of_hugging_faces_cache(app):
    def download(name, text):
        link = app.folder / "hub/snapshots/abc" / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(app.write(f"hub/blobs/{text}", text))

    name = "'/'.join(['hub', 'snap' + 'shots', 'abc', 'config.json'])"  # no file has that path
    app.write("packages/engine.py", f"VERSION = open({name}).read()")
    download("config.json", "old")
    app.once("first")
    app.once("restored")
    download("chat_template.jinja", "template")
    changed(app, "chat_template.jinja is new")
    download("config.json", "new")
    assert changed(app, "config.json leads to other files")["version"] == "new"


def test_one_shard_of_several_is_removed(app):
    shard = app.write("model/2.shard", "two")
    app.once("first")
    shard.unlink()
    assert changed(app, f"{shard} is gone")["shards"] == ["one"]


def test_own_variables_that_look_like_a_replicas(app):
    def pod(word, address):
        own = {"TRIGGER_WORD": word, "EMBEDDING_SERVICE_HOST": word, "SSH_KEY": word}
        link = {"DB_SERVICE_HOST": address, "DB_PORT": f"tcp://{address}:1"}
        return {**own, **link, "KUBERNETES_SERVICE_HOST": address}

    app.once("first", env=pod("old", "a"))
    app.once("restored", env=pod("old", "b"))
    [line] = app.once("first", env=pod("new", "b")).said
    assert all(name in line for name in ("TRIGGER_WORD", "EMBEDDING_SERVICE_HOST", "SSH_KEY"))


def test_a_hooks_script_and_the_standard_input(app):
    for adapter, text in ("/a", "a"), ("/b", "a"), ("/b", "b"):
        app.write("warm.sh", app.visit(adapter))
        with app.write("input", text).open() as stdin:
            replica = app.once("first", "--warm-up", "sh warm.sh >>warm.log", stdin=stdin)
        assert replica.state["visits"] == [adapter]
    app.write("warm.log", "what a hook writes is no input")
    with open(app.folder / "input") as stdin:
        app.once("restored", "--warm-up", "sh warm.sh >>warm.log", stdin=stdin)


def test_a_state_file_that_is_carried_is_no_input(app):
    app.write("packages/engine.py", "VERSION = open('state').read()")
    state = app.write("state", "then")
    app.once("first", "--carry", state)
    state.unlink()
    assert app.once("restored", "--carry", state).state["version"] == state.read_text() == "then"
    app.write("state", "later")
    app.once("restored", "--carry", state)


def test_weights_that_are_mapped_for_writing_too(app):
    read = "with open('w', 'r+b') as f, mmap.mmap(f.fileno(), 0) as m: VERSION = m[0]"
    app.write("packages/engine.py", f"import mmap\n{read}")
    app.write("w", "a")
    app.once("first")
    app.write("w", "b")
    assert changed(app, "/w has changed")["version"] == ord("b")
