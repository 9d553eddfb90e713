"""The services as child processes, with replicas, and with a proxy on every connection between them."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from lcn_sen.clients import CLIENTS
from lcn_sen_experiments.drills.proxy import Proxy
from lcn_sen_experiments.processes import Process, RedisProcess, ServiceProcess

REPLICAS = {"lcn": 1, "sen": 1, "environment": 2, "store": 2, "orchestrator": 2}


class Cluster(ExitStack[None]):
    """Ready once it is made. Each service is given all `settings`, and takes those that it knows."""

    def __init__(self, folder: Path, **settings: object) -> None:
        super().__init__()
        try:
            self.redis = self.enter_context(RedisProcess(folder)).ready()
            self.proxies = {name: self.enter_context(Proxy()) for name in ("redis", *REPLICAS)}
            settings |= {f"{name}_address": self.proxies[name].address for name in REPLICAS}
            settings["store"] = f"redis://{self.proxies['redis'].address}"
            self.replicas: dict[str, list[Process]] = {"redis": [self.redis]}
            for name, count in REPLICAS.items():
                self.replicas[name] = [
                    self.enter_context(ServiceProcess(name, folder, **settings)) for _ in range(count)
                ]
            for name, proxy in self.proxies.items():
                proxy.ports += [replica.port for replica in self.replicas[name]]
            self.ready()
        except BaseException:
            self.close()
            raise

    def ready(self) -> None:
        """Wait until every process is ready."""
        for replicas in self.replicas.values():
            for process in replicas:
                process.ready()

    def client(self, name: str, **settings: Any) -> Any:
        return CLIENTS[name](self.proxies[name].address, **settings)

    def logged(self, name: str, event: str) -> int:
        """How often the service's replicas have logged the event."""
        return sum(replica.log.read_text().count(f'"event": "{event}"') for replica in self.replicas[name])
