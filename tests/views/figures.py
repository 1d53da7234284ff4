"""Figures of the JSON report as a reader should see them. Written apart from the product's code."""


def scaled(value, units):
    step = 0
    while abs(value) >= 999.5 and step < len(units) - 1:
        value, step = value / 1000, step + 1
    decimals = 0 if step == 0 or abs(value) >= 99.95 else 1 if abs(value) >= 9.995 else 2
    return f"{value:.{decimals}f} {units[step]}"


def duration(ns):
    return scaled(ns, ["ns", "us", "ms", "s"])


def size(count):
    return scaled(count, ["B", "kB", "MB", "GB", "TB"])


def rate(count, ns=10**9):
    return scaled(count * 1e9 / ns, ["B/s", "kB/s", "MB/s", "GB/s"])


def share(part, whole):
    return "<1%" if 0 < part / (whole or 1) < 0.005 else f"{100 * (part / (whole or 1)):.0f}%"


def evidence(name, value):
    unit = {"ns": duration, "bytes": size, "rate": rate}.get(name.split("_")[-1])
    return unit(value) if unit else value


def process(pid, command):
    return f"pid {pid} ({command})" if command else f"pid {pid}"


def target(whole):
    """Of an operation or a transition."""
    if "action" in whole:
        return process(whole["pid"], whole["command"])
    pid = whole["target_pid"]
    return process(pid, whole["target_command"]) if pid else "a server"


def title(whole):
    name = whole.get("action") or whole["command"]
    return name if whole["status"] == "ok" else f"{name} ({whole['status']})"


def labels(whole):
    return ",".join(f"{name}={value}" for name, value in whole["labels"].items())
