import json
import math
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import yaml

from lcn_sen import InputError
from lcn_sen.rpc.addresses import DASHBOARD_PORT, METRICS_OFFSET, SERVICES
from lcn_sen_experiments.processes import Process, ServiceProcess, free_port
from waiting import eventually

ROOT = Path(__file__).parents[2]
CONFIG = ROOT / "deploy/prometheus/prometheus.yml"
CASES = Path(__file__).with_name("alert_cases.yml")
RULES = yaml.safe_load(CONFIG.with_name("alerts.yml").read_text())["groups"][0]["rules"]
PANELS = json.loads((ROOT / "deploy/grafana/dashboards/lcn-sen.json").read_text())["panels"]
HOW = "apt-get install prometheus or brew install prometheus"


class Prometheus(Process):
    """Runs the shipped configuration, with these servers' addresses and a faster clock."""

    def __init__(self, program, folder, servers):
        config = yaml.safe_load(CONFIG.read_text())
        config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
        config["rule_files"] = [str(CONFIG.with_name(name)) for name in config["rule_files"]]
        for each in config["scrape_configs"][0]["static_configs"]:
            each["targets"] = [f"127.0.0.1:{servers[each['labels']['service']].metrics_port}"]
        (folder / CONFIG.name).write_text(yaml.safe_dump(config))
        port = free_port()
        command = [program, f"--config.file={folder / CONFIG.name}", f"--storage.tsdb.path={folder / 'data'}"]
        super().__init__(port, [*command, f"--web.listen-address=127.0.0.1:{port}"], folder / "log", {})
        self.servers = servers
        self._http = httpx.Client(base_url=f"http://{self.address}", trust_env=False, timeout=60)

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self._http.get("/-/ready").is_success
        return False

    def get(self, path, **parameters):
        answer = self._http.get(f"/api/v1/{path}", params=parameters).json()
        assert answer["status"] == "success", answer
        return answer["data"]

    def series(self, expression):
        """The labels and value of each series that is a number."""
        found = self.get("query", query=expression.replace("$__rate_interval", "10m"))["result"]
        pairs = ((each["metric"], float(each["value"][1])) for each in found)
        return [(labels, value) for labels, value in pairs if not math.isnan(value)]

    def by_service(self, expression):
        return {labels["service"]: value for labels, value in self.series(expression)}


def work(stack):
    with stack["orchestrator"].client() as orchestrator:
        *_, run = orchestrator.watch(orchestrator.start("three-room", episodes=1, fresh=True).id)
        assert run.successes == 1
        with pytest.raises(InputError):
            orchestrator.get_run("no-such-run")


@pytest.fixture(scope="module")
def prometheus(need, stack, tmp_path_factory):
    """It has seen every counter twice, with work in between, so each has a rate."""
    program, folder = need("prometheus", HOW), tmp_path_factory.mktemp("prometheus")
    with (
        ServiceProcess("dashboard", folder) as dashboard,
        Prometheus(program, folder, stack.services | {"dashboard": dashboard}) as started,
    ):
        work(stack)
        started.ready()
        eventually(lambda: len(started.series("lcn_sen_ready == 1")) == 6)
        work(stack)
        eventually(lambda: started.series("increase(lcn_sen_successes_total[10m]) > 0"))
        yield started


def promtool(need, *arguments):
    found = subprocess.run([need("promtool", HOW), *arguments], capture_output=True, text=True)
    assert found.returncode == 0, found.stdout + found.stderr
    return found.stdout


def test_promtool_accepts_the_configuration_and_its_rules(need):
    assert f"{len(RULES)} rules found" in promtool(need, "check", "config", CONFIG)


def test_each_alert_fires_when_it_should_and_not_otherwise(need):
    promtool(need, "test", "rules", CASES)
    checks = [
        check for case in yaml.safe_load(CASES.read_text())["tests"] for check in case["alert_rule_test"]
    ]
    assert {check["alertname"] for check in checks if check["exp_alerts"]} == {
        rule["alert"] for rule in RULES
    }


def test_each_container_is_scraped_on_its_default_port():
    ports = {name: service.port for name, service in SERVICES.items()} | {"dashboard": DASHBOARD_PORT}
    scraped = yaml.safe_load(CONFIG.read_text())["scrape_configs"][0]["static_configs"]
    assert {each["labels"]["service"]: each["targets"] for each in scraped} == {
        name: [f"{name}:{port + METRICS_OFFSET}"] for name, port in ports.items()
    }


def test_the_panels_use_the_provisioned_data_source():
    (source,) = yaml.safe_load((ROOT / "deploy/grafana/datasources/prometheus.yml").read_text())[
        "datasources"
    ]
    assert {panel["datasource"]["uid"] for panel in PANELS} == {source["uid"]}


@pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel["title"])
def test_each_panel_has_data_and_the_labels_of_its_legend(prometheus, panel):
    for target in panel["targets"]:
        if "process_" in target["expr"] and not Path("/proc").exists():
            pytest.skip("the process metrics exist on Linux only")
        found = eventually(lambda target=target: prometheus.series(target["expr"]))
        named = set(re.findall(r"{{(\w+)}}", target["legendFormat"]))
        assert all(named <= labels.keys() for labels, _ in found)


def test_the_alerts_select_series_that_exist(prometheus):
    # Failures' codes appear only once they happen.
    text = re.sub(r'{code=~?"[A-Z_|]+"}', '{code!=""}', " ".join(rule["expr"] for rule in RULES))
    selectors = re.findall(r"\b(?:up|lcn_sen_\w+)(?:{.*?})?", text)
    assert len(selectors) >= len(RULES)
    assert [selector for selector in selectors if not prometheus.series(selector)] == []


def test_the_manual_lists_exactly_the_metrics_that_are_served(prometheus):
    served = prometheus.get("label/__name__/values")
    assert set(re.findall(r"`(lcn_sen_\w+)`", (ROOT / "docs/deployment.md").read_text())) == {
        re.sub("_(bucket|count|sum)$", "", name) for name in served if name.startswith("lcn_sen_")
    }


def test_a_dead_service_raises_its_alert_and_shows_as_not_ready(prometheus):
    dashboard = prometheus.servers["dashboard"]
    dashboard.kill()
    try:
        assert eventually(
            lambda: prometheus.by_service('ALERTS{alertname="ServiceDown", service="dashboard"}')
        )
        assert prometheus.by_service(PANELS[0]["targets"][0]["expr"])["dashboard"] == 0
    finally:
        dashboard.start()
