"""What ./quickstart and ./runtests install, with apt and sudo replaced by scripts that echo."""

import shutil

import pytest

from harness import SOURCE


@pytest.fixture
def install(user):
    packaging = shutil.copytree(SOURCE / "packaging", user.home / "packaging")
    (user.home / "path/dirname").symlink_to(shutil.which("dirname"))
    user.add_program("dpkg-query", 'for last; do :; done; [ "$last" = present ] && echo installed')

    def run(*packages, **options):
        script = f'set -eu; source {packaging}/setup.sh; install_packages "$@"'
        return user.run(shutil.which("bash"), "-c", script, "bash", *packages, **options)

    return run


def test_only_what_is_missing_is_announced_and_installed(install, user):
    user.add_program("apt-get", "exit 1")
    user.add_program("sudo", 'echo "sudo $*" >&2')
    done = install("present", "absent")
    assert done.stdout == "Installing with apt-get: absent\n"
    assert done.stderr.endswith("install --no-install-recommends absent\n")

    done = install("present")
    assert not done.stdout and not done.stderr


def test_only_a_prometheus_that_we_installed_is_stopped(install, user):
    for name in ("apt-get", "systemctl"):
        user.add_program(name, "")
    user.add_program("sudo", 'echo "sudo $*" >&2')
    assert install("prometheus").stderr.endswith("disable --now prometheus\n")
    assert "systemctl" not in install("absent").stderr


def test_without_sudo_the_command_for_root_is_given(install, user):
    user.add_program("apt-get", "")
    assert "As root: apt-get install absent\n" in install("present", "absent", status=1).stderr


def test_without_apt_the_packages_are_listed(install):
    assert install("one", "two").stdout.endswith(":\n  one\n  two\n")


def test_quickstart_says_how_to_reach_the_command_that_it_suggests(install, user):
    quickstart = shutil.copy(SOURCE / "quickstart", user.home)
    for name in ("cmake", "nproc", "ckscope"):
        user.add_program(name, "")
    built = user.home / "build/bin"
    built.mkdir(parents=True)
    (user.home / "path/ckscope").rename(built / "ckscope")
    command = [shutil.which("bash"), quickstart]
    assert user.run(*command).stderr.endswith(f"export PATH='{built}':$PATH\n")
    assert not user.run(*command, env={"PATH": f"{built}:{user.env['PATH']}"}).stderr
