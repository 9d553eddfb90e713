"""What the compose files promise, as far as it can be read from them without Docker."""

from pathlib import Path

import yaml

from lcn_sen_cli.serve import serve

ROOT = Path(__file__).parents[2]
BASE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
GPU = yaml.safe_load((ROOT / "deploy/docker-compose.gpu.yml").read_text())["services"]


def test_ports_are_published_on_loopback_only_and_redis_not_at_all():
    assert {name for name, service in BASE.items() if "ports" not in service} == {"redis"}
    hosts = {port.partition(":")[0] for service in BASE.values() for port in service.get("ports", ())}
    assert hosts == {"127.0.0.1"}


def test_nothing_of_the_host_is_mounted_but_the_monitoring_files():
    for service in (*BASE.values(), *GPU.values()):
        for source, *_, mode in (volume.split(":") for volume in service.get("volumes", ())):
            assert source.isalpha() or (source.startswith("./deploy/") and mode == "ro")
            assert source.isalpha() or (ROOT / source).is_dir()


def test_redis_syncs_each_write_and_never_evicts():
    words = BASE["redis"]["command"][1:]
    options = dict(zip(words[::2], words[1::2], strict=True))
    assert (options["--appendonly"], options["--appendfsync"]) == ("yes", "always")
    assert options["--maxmemory-policy"] == "noeviction"
    assert BASE["redis"]["volumes"] == [f"redis:{options['--dir']}"]


def test_each_service_is_run_probed_and_published_under_its_own_name():
    for name, command in serve.commands.items():
        port = next(option.default for option in command.params if option.name == "port")
        assert BASE[name]["command"] == ["serve", name]
        assert BASE[name]["healthcheck"]["test"][-2:] == ["lcn_sen_services.probe", name]
        assert BASE[name]["ports"] == [f"127.0.0.1:${{LCN_SEN_{name.upper()}_PORT:-{port}}}:{port}"]


def test_every_variable_is_a_setting():
    known = {option.envvar for command in serve.commands.values() for option in command.params}
    given = {name for service in (*BASE.values(), *GPU.values()) for name in service.get("environment", ())}
    assert {name for name in given if name.startswith("LCN_SEN_")} <= known


def test_the_gpu_override_changes_the_image_of_all_and_the_device_of_the_policy_servers():
    assert GPU.keys() == serve.commands.keys()
    assert len({service["image"] for service in GPU.values()} - {BASE["sen"]["image"]}) == 1
    assert [name for name in GPU if "build" in GPU[name]] == [name for name in BASE if "build" in BASE[name]]
    on_gpu = {name: service["environment"] for name, service in GPU.items() if "deploy" in service}
    assert on_gpu == {name: {"LCN_SEN_DEVICE": "cuda"} for name in ("lcn", "sen")}
