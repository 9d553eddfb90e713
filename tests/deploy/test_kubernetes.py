import re
import subprocess
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from lcn_sen.rpc.addresses import DASHBOARD_PORT, METRICS_OFFSET, SERVICES
from lcn_sen_cli.serve import serve

FOLDER = Path(__file__).parents[2] / "deploy/kubernetes"
PORTS = {name: service.port for name, service in SERVICES.items()} | {"dashboard": DASHBOARD_PORT}
POLICIES = {"lcn", "sen"}
DEPENDENT = {"store", "orchestrator"}


@pytest.fixture(scope="module")
def build(need):
    kubectl = need("kubectl", "brew install kubectl or conda install kubernetes-client")
    return lambda folder: list(yaml.safe_load_all(subprocess.check_output([kubectl, "kustomize", folder])))


@pytest.fixture(scope="module", params=["base", "gpu"])
def variant(request):
    return request.param


@pytest.fixture(scope="module")
def objects(build, variant):
    return build(FOLDER / variant)


def named(objects, kind):
    return {each["metadata"]["name"]: each for each in objects if each["kind"] == kind}


def containers(objects):
    deployments = named(objects, "Deployment").items()
    return {name: each["spec"]["template"]["spec"]["containers"][0] for name, each in deployments}


def variables(objects, name):
    container = containers(objects)[name]
    shared = named(objects, "ConfigMap")[container["envFrom"][0]["configMapRef"]["name"]]["data"]
    return shared | {each["name"]: each.get("value", each.get("valueFrom")) for each in container["env"]}


@pytest.mark.parametrize("version", ["1.31", "1.37"])
def test_every_object_fits_its_strict_schema(objects, version):
    assert {kubernetes_validate.validate(each, version, strict=True) for each in objects} == {version}


def test_the_schemas_catch_a_misspelt_field(objects):
    deployment = named(objects, "Deployment")["sen"]
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(deployment | {"spec": deployment["spec"] | {"replica": 2}}, "1.37", True)


def test_each_service_leads_to_its_own_pods_and_port(objects):
    workloads = named(objects, "Deployment") | named(objects, "StatefulSet")
    assert named(objects, "Service").keys() == workloads.keys() == {*PORTS, "redis"}
    for name, service in named(objects, "Service").items():
        selector = service["spec"]["selector"].items()
        labels = {other: each["spec"]["template"]["metadata"]["labels"] for other, each in workloads.items()}
        assert [other for other in workloads if selector <= labels[other].items()] == [name]
        assert [port["port"] for port in service["spec"]["ports"]] == [PORTS.get(name, 6379)]
    for name, service in SERVICES.items():
        assert variables(objects, "dashboard")[f"LCN_SEN_{name.upper()}_ADDRESS"] == f"{name}:{service.port}"


def test_each_pod_runs_probes_and_exposes_its_own_service(objects):
    for name, container in containers(objects).items():
        probe = ["python", "-m", "lcn_sen_services.probe", name]
        pod = named(objects, "Deployment")[name]["spec"]["template"]
        assert container["args"] == ["serve", name]
        # Out of its Service, a pod could not tell callers that one behind it is away.
        works, answers = ("startup", "readiness") if name in DEPENDENT else ("readiness", "startup")
        assert container[f"{works}Probe"]["exec"]["command"] == probe
        assert container[f"{answers}Probe"]["exec"]["command"] == [*probe, "--liveness"]
        # Otherwise an absent Redis would have the store and the orchestrators restarted.
        assert container["livenessProbe"]["exec"]["command"] == [*probe, "--liveness"]
        assert pod["metadata"]["annotations"]["prometheus.io/port"] == str(PORTS[name] + METRICS_OFFSET)


def test_every_variable_is_a_setting_and_refers_only_to_earlier_ones(objects):
    known = {option.envvar for command in serve.commands.values() for option in command.params}
    for name in PORTS:
        earlier = set()
        for variable, value in variables(objects, name).items():
            assert variable in known or not variable.startswith("LCN_SEN_")
            assert set(re.findall(r"\$\((\w+)\)", str(value))) <= earlier
            earlier.add(variable)


def test_no_service_starts_without_the_secret_s_token(objects):
    assert not named(objects, "Secret")
    for name in PORTS:
        given = variables(objects, name)
        assert given["LCN_SEN_TOKEN"] == {"secretKeyRef": {"name": "lcn-sen", "key": "token"}}
        assert "LCN_SEN_ALLOW_ANONYMOUS" not in given


def test_only_the_policy_servers_services_are_headless(objects):
    """Their clients spread calls over the replicas. An existing Service cannot be made headless."""
    services = named(objects, "Service").items()
    assert {name for name, each in services if each["spec"].get("clusterIP") == "None"} == {
        *POLICIES,
        "redis",
    }


def test_no_run_depends_on_one_environment_store_or_orchestrator(objects):
    scaler = named(objects, "HorizontalPodAutoscaler")["environment"]["spec"]
    assert (scaler["minReplicas"], scaler["maxReplicas"]) == (2, 8)
    for name in DEPENDENT:
        assert named(objects, "Deployment")[name]["spec"]["replicas"] == 2
        assert name in named(objects, "PodDisruptionBudget")


def test_the_autoscalers_have_what_they_need(objects):
    scalers = named(objects, "HorizontalPodAutoscaler").values()
    scaled = {each["spec"]["scaleTargetRef"]["name"] for each in scalers}
    assert scaled == {*POLICIES, "environment"}
    for name in scaled:
        # Utilization is relative to the request, and a fixed count would undo the autoscaler at each apply.
        assert "cpu" in containers(objects)[name]["resources"]["requests"]
        assert "replicas" not in named(objects, "Deployment")[name]["spec"]


def test_only_the_overlay_s_policy_servers_get_a_gpu(objects, variant):
    for name, container in containers(objects).items():
        found = (
            container["image"].partition(":")[0],
            container["resources"]["limits"].get("nvidia.com/gpu"),
            variables(objects, name).get("LCN_SEN_DEVICE"),
        )
        is_on_gpu = variant == "gpu" and name in POLICIES
        assert found == (("lcn-sen-cuda", 1, "cuda") if is_on_gpu else ("lcn-sen", None, None))


def test_the_manual_s_overlay_moves_every_image(build, tmp_path):
    manual = (FOLDER.parents[1] / "docs/deployment.md").read_text()
    overlay = re.search(r"```yaml\n(# deploy/kubernetes/mine.*?)```", manual, re.DOTALL)[1]
    (tmp_path / "base").symlink_to(FOLDER / "base")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/kustomization.yaml").write_text(overlay)
    images = {container["image"] for container in containers(build(tmp_path / "mine")).values()}
    assert images == {"registry.example/lcn-sen:0.3.0"}
