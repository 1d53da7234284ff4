"""Which GPUs a server comes back on, and when they will not do."""

import pytest

import harness
from workloads.criu import kill, reap
from workloads.whole import act, ranks_of, refusal, states

OLD_DRIVER = 12080


def host(cards=".", number=0, **settings):
    """The stand-in's settings for a host with those cards."""
    settings.update(CARDS=cards, HOST=number)
    return {f"CKSCOPE_REPLAY_{name}": value for name, value in settings.items()}


def uuid(card, number=0):
    return f"GPU-00000000-0000-0000-0000-00000000{number:02x}{0xA0 + card:02x}"


@pytest.fixture
def snapshot(criu, folder):
    return folder / "snapshot"


@pytest.fixture
def taken_on(serve, snapshot):
    def take(env, **server_env):
        server = serve(**env, **server_env)
        act("snapshot", server.pid, "--to", snapshot, env=env)
        reap(server)
        return server

    return take


@pytest.fixture
def refused(snapshot, folder):
    """The line with which a restore is refused before any thread of the server has run."""
    script = folder / "script"
    script.write_text(f'#!/bin/sh\n[ "$CRTOOLS_SCRIPT_ACTION" != pre-resume ] || >{folder}/ran\n')
    script.chmod(0o755)

    def restore(env, *options):
        line = refusal("restore", snapshot, *options, "--", "--action-script", script, env=env)
        assert not (folder / "ran").exists()
        return line

    return restore


def comes_back(server, snapshot, env, *options):
    act("restore", snapshot, *options, env=env)
    return server.ask("damage") == [[], []]


@pytest.mark.parametrize(
    "pairs, version, result",
    [
        ([(0, 1), (1, 0)], 13000, 0),
        ([(0, 1)], 13000, 1),
        ([(0, 1), (0, 0)], 13000, 1),
        ([(0, 1), (1, 1)], 13000, 1),
        ([(0, 0), (1, 2)], 13000, 1),
        ([(0, 0), (1, 3)], 13000, 1),
        ([(0, 1), (1, 0)], OLD_DRIVER, 1),
    ],
    ids=["whole", "short", "old twice", "new twice", "other chip", "no such GPU", "old driver"],
)
def test_the_stand_in_takes_only_a_whole_map(rig, pairs, version, result):
    server = rig.server(**host(".."), CUDA_VISIBLE_DEVICES=0)
    caller = rig.caller("ctypes", **host("..o", VERSION=version))
    act("suspend", server.pid)
    words = "".join(uuid(card)[4:].replace("-", "") for pair in pairs for card in pair)
    assert caller.ask("restore_with_map", server.pid, len(pairs), f"x{words}") == result
    assert states(server) == ["checkpointed" if result else "locked"]


def test_a_full_gpu_is_refused_before_the_server_runs(taken_on, refused, snapshot):
    server = taken_on(host())
    assert "ruins it for good" in refused(host(MEMORY="40M"))
    assert comes_back(server, snapshot, host())


@pytest.mark.parametrize("options", [(), ("--device-map", "0=0"), ("--force",)])
def test_every_gpu_of_the_old_host_needs_a_place(taken_on, refused, snapshot, options):
    server = taken_on(host("..."), CUDA_VISIBLE_DEVICES=0)
    line = refused(host("..", 1), *options)
    assert "could reach 3 x stand-in GPU and this host has 2" in line
    assert "; restore it on a host with as many" in line
    assert comes_back(server, snapshot, host("...", 1), *options)


def test_a_server_that_reached_one_gpu_comes_back_on_any_host(taken_on, snapshot):
    server = taken_on(host("xx."))
    assert comes_back(server, snapshot, host(".", 1))
    kill(server)
    assert comes_back(server, snapshot, host("....", 2), "--device-map", "2=3")


def test_each_gpu_finds_a_whole_one_of_its_kind(taken_on, refused, snapshot):
    server = taken_on(host(".o"))
    assert "1 x second stand-in and this host has 0" in refused(host("..", 1))
    assert "; name a GPU of the same kind" in refused(host("o.", 1), "--device-map", "0=0")
    assert comes_back(server, snapshot, host("o.", 1), "--device-map", "0=1")
    kill(server)
    assert comes_back(server, snapshot, host("om.", 1))


def test_an_old_driver_restores_only_on_the_same_gpus(taken_on, refused, snapshot):
    old = host("..", VERSION=OLD_DRIVER)
    server = taken_on(old)
    assert "before 580" in refused(host("..", 1, VERSION=OLD_DRIVER))
    assert "before 580" in refused(old, "--device-map", "0=1")
    assert comes_back(server, snapshot, old)


def test_an_old_driver_resumes_only_without_a_map(serve):
    old = host("..", VERSION=OLD_DRIVER)
    server = serve(1, **old)
    act("suspend", server.pid, env=old)
    assert "before 580" in refusal("resume", server.pid, "--device-map", "0=1", env=old)
    act("resume", server.pid, env=old)
    assert server.ask("damage") == [[]]


def test_a_map_is_not_passed_over_where_nvml_shows_nothing(taken_on, snapshot):
    taken_on(host())
    options = ("--force", "--device-map", "0=0")
    assert "--device-map names" in refusal("restore", snapshot, *options, env=host("x"), status=2)


def test_a_snapshot_that_could_not_be_undone_is_refused(serve, criu, folder):
    env = host("m.")
    server = serve(1, **env)
    words = ("snapshot", server.pid, "--to", folder / "saved")
    assert "as under MIG" in refusal(*words, env=env)
    act(*words, "--force", env=env)
    reap(server)
    act("restore", folder / "saved", "--force", env=env)
    assert server.ask("damage") == [[]]


@pytest.mark.parametrize("card, cause", [("m", "MIG has split"), ("u", "does not tell the memory")])
def test_unknown_room_is_no_room(serve, card, cause):
    env = host(card + ".")
    server = serve(1, **env)
    act("suspend", server.pid, env=env)
    line = refusal("resume", server.pid, env=env)
    assert cause in line and line.endswith("go on with --force\n")
    act("resume", server.pid, "--force", env=env)
    act("suspend", server.pid, env=env)
    act("resume", server.pid, "--device-map", "0=1", env=env)
    assert server.ask("damage") == [[]]


def test_a_gpu_that_nvml_refuses_hides_no_other_and_keeps_its_number(serve):
    env = host("x.x.")
    server = serve(1, **env)
    assert "on GPU 1" in harness.ckscope("status", server.pid, env=env).stdout
    act("suspend", server.pid, env=env)
    assert ranks_of(server)[0]["gpu_memory"][0]["uuid"] == uuid(1)
    assert "names '2'" in refusal("resume", server.pid, "--device-map=1=2", env=env, status=2)
    small = host("x.x.", MEMORY="8M")
    assert "on GPU 3" in refusal("resume", server.pid, "--device-map=1=3", env=small)
    assert f"does not show {uuid(1)}" in refusal("resume", server.pid, env=host("xxx."))
    act("resume", server.pid, "--device-map=1=3", env=env)
    assert server.ask("damage") == [[]]


def with_device_files(*minors):
    """The start of a command that has a /dev of its own, with the files of those GPUs."""
    script = f"""mkdir -p dev && mount --rbind /dev dev && mount -t tmpfs dev /dev &&
        ln -s "$PWD"/dev/null "$PWD"/dev/zero "$PWD"/dev/urandom /dev &&
        touch {" ".join(f"/dev/nvidia{minor}" for minor in minors)} && exec "$@" """
    return ["unshare", "--mount", "sh", "-c", script, "sh"]


@pytest.mark.usefixtures("criu_path")  # for the right to mount
def test_a_map_from_outside_a_container_names_its_gpus_alone(serve, folder):
    def resume(pairs, status=0):
        command = [*with_device_files(0, 1, 2), harness.CKSCOPE, "resume", server.pid]
        return harness.run(*command, "--device-map", pairs, env=env, cwd=folder, status=status)

    env = host("...")
    server = serve(1, prefix=with_device_files(0, 2), **host(".x."))
    act("suspend", server.pid, env=env)
    assert "no GPU that the server can reach" in resume("0=1", status=2).stderr
    resume("0=2")
    assert server.ask("damage") == [[]]
