"""--labels and --detail on `record`."""

import pytest

from harness import ckscope

SHOW = ("sh", "-c", 'echo "$CKSCOPE_LABELS/$CKSCOPE_DETAIL"')
INHERITED = {"CKSCOPE_LABELS": "pod=old", "CKSCOPE_DETAIL": "full"}


def record(folder, *flags, **options):
    words = ["record", "--sink=spool", "-o", "trace", *flags, "--", *SHOW]
    return ckscope(*words, cwd=folder, env={**INHERITED, "LC_ALL": "C"}, **options)


@pytest.mark.parametrize(
    "flags, shown",
    [
        ((), "pod=old/full"),
        (("--labels", "model=modèle,pod=a", "--detail=Summary"), "model=modèle,pod=a/Summary"),
    ],
)
def test_the_options_override_the_variables(tmp_path, flags, shown):
    assert record(tmp_path, *flags, encoding="utf-8").stdout == f"{shown}\n"


@pytest.mark.parametrize(
    "flag, message",
    [
        ("--labels=llama", "'llama': write NAME=VALUE"),
        ("--labels=" + ",".join(f"l{number}=x" for number in range(17)), "16 labels at most"),
        ("--labels=a=" + "x" * 399, "400 bytes long in all"),
        ("--detail=brief", "choose one of full, summary"),
    ],
    ids=["malformed", "too many", "too long", "detail"],
)
def test_a_bad_value_starts_nothing(tmp_path, flag, message):
    done = record(tmp_path, flag, status=2)
    assert message in done.stderr and not done.stdout and not list(tmp_path.iterdir())
