"""Builds the last commit from a fresh clone, packs it in each way, and removes the build tree."""

import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest

import harness
from cli.account import open_folder
from control.pods import POWERLESS

BUILD_TIMEOUT = 1800


def build_step(*command):
    subprocess.run([str(word) for word in command], check=True, timeout=BUILD_TIMEOUT)


def quickstart(source, trace, *prefix):
    """Returns what it said."""
    command = [*prefix, source / "quickstart", "--replay", "--size=8M", "--sink=spool", "-o", trace]
    done = subprocess.run(
        command, cwd=source, stdout=subprocess.PIPE, text=True, timeout=BUILD_TIMEOUT
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def configure(source, folder, *options):
    build_step("cmake", "-S", source, "-B", folder, "-GNinja", "-DBUILD_TESTING=OFF", *options)


@pytest.fixture(scope="session")
def made():
    os.umask(0o022)
    with open_folder() as root:
        source, tree = root / "clone", root / "clone/build"
        build_step("git", "clone", "--quiet", harness.SOURCE.as_uri(), source)
        # The tests have no network, so ./runtests has got CRIU for them.
        shutil.copytree(harness.SOURCE / "build-criu", source / "build-criu")

        configure(source, tree, "-DCMAKE_INSTALL_LIBDIR=lib/some-triplet")
        said = quickstart(source, root / "first-trace")
        powerless_said = os.geteuid() == 0 and quickstart(source, "second-trace", *POWERLESS)
        build_step("cmake", "--install", tree, "--prefix", root / "first place")
        (root / "first place").rename(root / "any prefix")
        for name in ("bin", "lib"):
            shutil.copytree(tree / name, root / "as-built" / name, symlinks=True)

        build_step("cmake", "--build", tree, "--target", "package", "bundle")
        (deb,) = tree.glob("*.deb")
        (archive,) = tree.glob("*.tar.gz")
        deb, archive = shutil.copy(deb, root), shutil.copy(archive, root)
        build_step("dpkg-deb", "--extract", deb, root / "deb")
        (root / "bundle").mkdir()
        build_step("tar", "-xf", archive, "-C", root / "bundle", "--strip-components=1")

        no_pkg_config = "-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON"
        configure(source, root / "small", "-DCKSCOPE_PRELOAD_ONLY=ON", no_pkg_config)
        build_step("cmake", "--build", root / "small")
        build_step("cmake", "--install", root / "small", "--prefix", root / "preload-only")

        for folder in (source, root / "small"):
            shutil.rmtree(folder)
        prefixes = {
            "as built": root / "as-built",
            "installed": root / "any prefix",
            "deb": root / "deb/usr",
            "bundle": root / "bundle",
        }
        yield SimpleNamespace(
            root=root,
            deb=deb,
            archive=archive,
            prefixes=prefixes,
            quickstart_said=said,
            powerless_quickstart_said=powerless_said,
        )
