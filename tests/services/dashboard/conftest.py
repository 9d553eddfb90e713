import shutil
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from lcn_sen.records import Attempt, Line, Outcome, Point, Run, RunState, Trajectory
from lcn_sen.rpc.addresses import SERVICES
from lcn_sen_env import load_task, reference
from lcn_sen_env.tasks.task_file import parse_task
from lcn_sen_experiments.processes import ServiceProcess, free_port

PATIENCE_SECONDS = 60
NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC)


class Dashboard(ServiceProcess):
    """A service that is given no address is down. `api` carries the full token, if there is one."""

    def __init__(self, folder, verify=True, **settings):
        nowhere = f"127.0.0.1:{free_port()}"
        super().__init__(
            "dashboard", folder, **({f"{name}_address": nowhere for name in SERVICES} | settings)
        )
        self.url = f"{'https' if 'tls_cert' in settings else 'http'}://{self.address}"
        self.token, self.read_token = settings.get("token"), settings.get("read_token")
        terms = {"verify": verify, "trust_env": False, "timeout": PATIENCE_SECONDS}
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        self.stranger = httpx.Client(base_url=self.url, **terms)
        self.api = httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, **terms)

    def __exit__(self, *_):
        self.stranger.close()
        self.api.close()
        super().__exit__()

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.stranger.get("/healthz").is_success
        return False


def addresses_of(stack):
    return {f"{name}_address": stack[name].address for name in SERVICES}


@pytest.fixture
def start_dashboard(tmp_path):
    """Starts one more dashboard, without waiting for it."""
    with ExitStack() as started:
        yield lambda **settings: started.enter_context(Dashboard(tmp_path, **settings))


@pytest.fixture(scope="module")
def start_lasting_dashboard(tmp_path_factory):
    """As `start_dashboard`, for one that a file's tests share."""
    folder = tmp_path_factory.mktemp("lasting")
    with ExitStack() as started:
        yield lambda **settings: started.enter_context(Dashboard(folder, **settings))


@pytest.fixture(scope="session")
def dashboard(stack, tmp_path_factory):
    with Dashboard(tmp_path_factory.mktemp("dashboard"), **addresses_of(stack)) as started:
        yield started.ready()


@pytest.fixture(scope="session")
def lonely(tmp_path_factory):
    """A dashboard whose services are all down."""
    with Dashboard(tmp_path_factory.mktemp("lonely")) as started:
        yield started.ready()


@pytest.fixture(scope="session")
def solved_run(stack):
    with stack["orchestrator"].client() as orchestrator:
        *_, run = orchestrator.watch(orchestrator.start("three-room", episodes=3, seed=5, fresh=True).id)
    assert run.successes == 3
    return run


@pytest.fixture(scope="session")
def run_of(stack):
    """Plays two episodes of a mission, in two rooms with a red key, a red door and a goal square."""

    def run_of(mission, max_steps=40):
        drawing = "#########\\n#>..#...#\\n#.K.D..G#\\n#########"
        legend = '{ K = "red key", D = "closed red door" }'
        text = f'name = "told"\nmax_steps = {max_steps}\nmission = "{mission}"\ndrawing = "{drawing}"\n'
        task = reference(parse_task(f"{text}legend = {legend}", "test"))
        with stack["orchestrator"].client() as orchestrator:
            *_, run = orchestrator.watch(orchestrator.start(task, episodes=2, fresh=True).id)
        return run

    return run_of


@pytest.fixture(scope="session")
def failed_run(run_of):
    return run_of("take the red key, then find the purple ball, and keep off the goal")


@pytest.fixture
def endless_run(stack):
    """A cancelled run. It is cancelled again afterwards, so that it never keeps a shared worker."""
    with stack["orchestrator"].client() as orchestrator:
        run = orchestrator.start("three-room", episodes=10_000_000, fresh=True)
        yield orchestrator.cancel(run.id)
        orchestrator.cancel(run.id)


@pytest.fixture(scope="session")
def markup():
    return '=1+1<img src=x onerror="document.title=1">é'


@pytest.fixture(scope="session")
def archive(stack, markup, tmp_path_factory):
    """A dashboard with tokens, over a store of its own that holds two runs.

    "plain" has 45 episodes, one an hour from New Year on; every third is a success. "-odd" has one, a day
    before, with `markup` wherever there is text.
    """
    folder = tmp_path_factory.mktemp("archive")
    settings = {"token": "full:secret", "read_token": "read-secret", "log_level": "debug"}
    with (
        ServiceProcess("store", folder, store=f"sqlite:///{folder / 'store.sqlite'}", **settings) as store,
        Dashboard(
            folder,
            allowed_hosts="Agent.example:8443, *.lab.example",
            **addresses_of(stack) | {"store_address": store.address} | settings,
        ) as started,
        store.ready().client() as client,
    ):
        client.restore([*plain_records(), *odd_records(markup)])
        yield started.ready()


def plain_records():
    run = Run(
        id="plain",
        task=reference(load_task("three-room")),
        recipe="default",
        seed=2**63 - 1,
        created=NEW_YEAR,
        state=RunState.FINISHED,
        episodes_wanted=45,
        episodes=45,
        successes=15,
        first_success_episode=3,
        first_replay_episode=6,
        curve=tuple(Point(episode, episode // 3) for episode in range(1, 46)),
    )
    yield run
    for episode in range(1, 46):
        sentence = "pick up the red key" if episode % 5 == 0 else "open the blue door"
        yield episode_of(run, episode, sentence, success=episode % 3 == 0)


def odd_records(markup):
    run = Run(
        id="-odd",
        task=reference(load_task("five-room")).model_copy(update={"name": markup}),
        recipe="default",
        seed=0,
        created=NEW_YEAR - timedelta(days=1),
        state=RunState.FAILED,
        error=markup,
        episodes_wanted=2,
        episodes=1,
        successes=1,
        solution=(Line(markup),),
    )
    episode = episode_of(run, 1, f" @{markup};+2\n-3", success=True)
    attempts = (episode.attempts[0]._replace(outcome=Outcome.ABANDONED),)
    return run, episode.model_copy(update={"mission": markup, "attempts": attempts})


def episode_of(run, episode, sentence, success):
    return Trajectory(
        run_id=run.id,
        episode=episode,
        task=run.task.name,
        key=run.key,
        created=run.created + timedelta(hours=episode),
        success=success,
        replayed=False,
        solution=(Line(sentence),) * success,
        attempts=(Attempt(sentence, None, 0, Outcome.DONE),),
        actions="012",
    )


@pytest.fixture(scope="module")
def browser(need):
    """Not for the whole session: while Playwright is open, no other test could run an event loop."""
    # The full browser draws a toolbar for each context, which takes longer than most of these tests.
    shell = shutil.which("chromium-headless-shell")
    chromium = shell or need("chromium", "apt-get install chromium-headless-shell")
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--no-proxy-server"])


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails if a script throws, or if the page breaks its own security policy."""
    faults = []

    def visit(dashboard, path="", token=None, **options):
        if token := token or dashboard.token:
            options["http_credentials"] = {"username": "anyone", "password": token}
        page = browser.new_context(**options).new_page()
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.goto(f"{dashboard.url}/{path}")
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    assert not faults
