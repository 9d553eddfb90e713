"""What CUDA graphs add on a GPU."""

from collections.abc import Callable, Iterator

from lcn_sen import Sen
from lcn_sen.sen.config import SEN_RECIPES
from lcn_sen.training.cuda_graphs import PLAIN_CALLS, without_graphs
from lcn_sen.training.devices import choose_device
from lcn_sen_experiments.benchmarks.measuring import Effort, Figure, in_turns, latency, rate
from lcn_sen_experiments.benchmarks.workloads import acting, training

AGAINST = "the same without CUDA graphs"


def measure(effort: Effort) -> Iterator[Figure]:
    device, config = choose_device("cuda"), SEN_RECIPES["default"]
    learners = _with_and_without(lambda: training(config, device))
    ours, theirs = in_turns(
        effort, *(rate(learner, config.envs * config.horizon, effort.seconds) for learner in learners)
    )
    yield Figure(work="SEN training on a GPU", unit="frames/s", ours=ours, against=AGAINST, theirs=theirs)
    for rows in (1, 256, 1024):
        work = f"SEN on a GPU, batches of {rows:,}"
        on_gpu = _with_and_without(lambda rows=rows: acting(Sen.pretrained(device="cuda"), rows))  # type: ignore[misc]
        calls = *on_gpu, acting(Sen.pretrained(), rows)
        ours, plain, on_cpu = in_turns(effort, *(latency(call, effort.seconds / 4) for call in calls))
        yield Figure(work=work, unit="µs", ours=ours, against=AGAINST, theirs=plain)
        yield Figure(work=work, unit="µs", ours=ours, against="one CPU thread", theirs=on_cpu)


def _with_and_without(make: Callable[[], Callable[[], object]]) -> list[Callable[[], object]]:
    graphed = make()
    for _ in range(PLAIN_CALLS + 1):
        graphed()
    with without_graphs():
        return [graphed, make()]
