"""docs/events.md keeps up with the list of events."""

import re

from harness import SOURCE
from synthetic import EVENTS


def test_every_event_and_field_is_documented():
    rows = {
        match[1]: match[0]
        for match in re.finditer(r"^\| `(\w+)` \|.*", (SOURCE / "docs/events.md").read_text(), re.M)
    }
    assert EVENTS
    for name, (_, fields) in EVENTS.items():
        row = rows[re.sub("_(begin|end)$", "", name)]
        for field, _, _ in fields:
            assert f"`{field}`" in row, f"{name}.{field}"
