"""A real Prometheus scrapes it, and evaluates the alert rules and the dashboard's queries."""

import contextlib
import json
import re
import string
import subprocess
import time
import urllib.parse

import pytest
import yaml

from harness import SOURCE, TEST_PROGRAMS, TIMEOUT, eventually, run
from report import scenes, store_scenes
from report.transition_scenes import Server
from synthetic import EPOCH, MS, SECOND, Trace
from watch.writers import Writer
from workloads.program import perform
from workloads.watch import get

ALERTS = SOURCE / "packaging/deploy/alerts.yml"
(GROUP,) = yaml.safe_load(ALERTS.read_text())["groups"]
RULES = {rule["alert"]: rule for rule in GROUP["rules"]}


@pytest.fixture
def prometheus(tmp_path):
    """Starts one on a free port of loopback, and returns a function that asks it."""
    with contextlib.ExitStack() as stack:

        def start(watcher):
            target = dict(targets=[urllib.parse.urlsplit(watcher.url).netloc])
            config = {
                "global": dict(scrape_interval="1s", evaluation_interval="1s"),
                "rule_files": [str(ALERTS)],
                "scrape_configs": [dict(job_name="ckscope", static_configs=[target])],
            }
            (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
            command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
            command.append("--web.listen-address=127.0.0.1:0")
            log = tmp_path / "prometheus.log"
            with log.open("w") as stderr:
                process = subprocess.Popen(command, cwd=tmp_path, stderr=stderr)
            stack.callback(process.wait, TIMEOUT)
            stack.callback(process.kill)
            eventually(lambda: "ready to receive" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            address = re.search(r'Listening on" address=(\S+)', log.read_text())[1]

            def query(expression):
                url = f"http://{address}/api/v1/query?query={urllib.parse.quote(expression)}"
                return json.loads(get(url))["data"]["result"]

            return query

        yield start


def recent_trace():
    """A whole server's cold start, a failed command and a refusal of the store, a minute ago."""
    trace = Trace()
    trace.now = time.time_ns() - EPOCH - 60 * SECOND
    server = Server(trace)
    server.snapshot()
    server.restore()
    server.run("suspend", [("check", MS)], cause="no room")
    trace.operation("restore", server.ranks[0], **store_scenes.refusal())
    return trace


def test_promtool_accepts_every_metric(watch, spool):
    recent_trace().write(spool)
    Writer(spool, f"model={scenes.HOSTILE}\\,le=1,__name__=x").write()
    text = watch(spool, "--keep", "1G").metrics().text
    run("promtool", "check", "metrics", input=text)


def test_alerts_fire_and_every_panel_has_data(watch, rig, prometheus):
    recent_trace().write(rig.trace)
    query = prometheus(watch(rig.trace, "--keep", "1G", "--hung-after", "1s"))
    name = 'a"b\\n} 1 # é'
    server = rig.server(CKSCOPE_LABELS=f"model={name}")
    perform(server, server.pid)
    stuck = rig.server(CKSCOPE_REPLAY_HANG="lock")
    stuck.send("lock", stuck.pid)

    (sample,) = eventually(
        lambda: query('ckscope_operation_bytes_total{model!="",action="restore"}')
    )
    (restore,) = (op for op in rig.report()["operations"][-3:] if op["action"] == "restore")
    assert (sample["metric"]["model"], int(sample["value"][1])) == (name, restore["bytes"])

    def firing():
        return {each["metric"]["alertname"] for each in query('ALERTS{alertstate="firing"}')}

    expected = {"OperationFailed", "TransitionFailed", "OperationHung", "StoreProblem"}
    eventually(lambda: firing() == {f"Ckscope{alert}" for alert in expected})
    stuck.process.kill()

    dashboard = json.loads((SOURCE / "packaging/deploy/dashboard.json").read_text())
    variables = dashboard["templating"]["list"]
    values = {each["name"]: each["current"]["value"] for each in variables if "current" in each}
    for panel in dashboard["panels"]:
        for target in panel["targets"]:
            expression = string.Template(target["expr"]).substitute(values)
            eventually(lambda: query(expression))


def test_the_rules_name_metrics_that_exist():
    run("promtool", "check", "rules", ALERTS)
    known = run(TEST_PROGRAMS / "list_names", "metrics").stdout.split()
    assert set(re.findall(r"ckscope_(\w+)", ALERTS.read_text())) <= set(known)


# Series with a sample each minute, and the minutes at which the alert is silent, fires, is silent.
STORIES = {
    "CkscopeOperationFailed": ({"ckscope_last_failure_timestamp_seconds": "_x9 600x30"}, 5, 11, 26),
    "CkscopeTransitionFailed": (
        {
            'ckscope_last_transition_timestamp_seconds{status="ok"}': "0+60x40",
            'ckscope_last_transition_timestamp_seconds{status="failed"}': "_x9 600x30",
        },
        *(5, 11, 26),
    ),
    "CkscopeOperationHung": ({"ckscope_operations_hung": "0 1 0"}, 0, 1, 2),
    "CkscopeOperationSlow": (
        {
            'ckscope_last_operation_duration_seconds{action="restore"}': "2x100 3x9 5x70",
            'ckscope_last_operation_timestamp_seconds{action="restore"}': "0+60x111 6660x70",
        },
        *(105, 115, 175),
    ),
    "CkscopeStoreProblem": (
        {"ckscope_last_store_problem_timestamp_seconds": "_x9 600x30"},
        *(5, 11, 26),
    ),
    # The fall is a restart of `watch`, after --keep has deleted files.
    "CkscopeEventsLost": ({"ckscope_lost_events_total": "5x9 3x9 4x30"}, 15, 21, 40),
    "CkscopeSpoolUnreadable": ({"ckscope_spool_readable": "0x20 1"}, 10, 20, 21),
    "CkscopeSpoolOverLimit": (
        {"ckscope_spool_bytes": "9x70 5", "ckscope_spool_limit_bytes": "5x71"},
        *(50, 70, 71),
    ),
    "CkscopeWatchDown": ({'up{job="ckscope"}': "0x10 1", 'up{job="other"}': "0x11"}, 3, 10, 11),
}


@pytest.mark.parametrize("alert", RULES)
def test_an_alert_fires_and_resolves(tmp_path, alert):
    series, *minutes = STORIES[alert]
    count = f'count(ALERTS{{alertname="{alert}", alertstate="firing"}}) or vector(0)'
    story = dict(
        interval="1m",
        input_series=[dict(series=name, values=values) for name, values in series.items()],
        promql_expr_test=[
            dict(expr=count, eval_time=f"{minute}m", exp_samples=[dict(labels="{}", value=firing)])
            for minute, firing in zip(minutes, (0, 1, 0))
        ],
    )
    (tmp_path / "test.yml").write_text(
        yaml.safe_dump(dict(rule_files=[str(ALERTS)], tests=[story]))
    )
    run("promtool", "test", "rules", tmp_path / "test.yml")
