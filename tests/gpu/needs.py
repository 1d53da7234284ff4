"""Skips a test, with the reason, where the host lacks something."""

import importlib.util
import os
import shutil

import pytest

from workloads.inference import Inference


def on_path(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on the PATH")


def require(*modules):
    for module in modules:
        try:
            found = importlib.util.find_spec(module)
        except ModuleNotFoundError:
            found = None
        if not found:
            pytest.skip(f"{module} is not installed")


def real_server(name, **options):
    command = os.environ.get(f"CKSCOPE_GPU_{name.upper()}")
    if not command:
        pytest.skip(f"CKSCOPE_GPU_{name.upper()} has no command")
    return Inference(command, os.environ["CKSCOPE_GPU_MODEL"], **options)
