"""Fixtures that start real brokers. SWITCHYARD names the binary (default: build/switchyard)."""

import contextlib
import functools
import itertools
import os
import resource

import pytest

pytest.register_assert_rewrite("harness", "campaign", "soak")

from harness.backends import AUTOMATIC, BACKENDS  # noqa: E402
from harness.broker import Broker  # noqa: E402
from harness.cluster import Cluster, Etcd  # noqa: E402
from harness.network import enter_test_network  # noqa: E402
from harness.programs import SWITCHYARD  # noqa: E402
from harness.views import Views, shared_broker  # noqa: E402


def pytest_sessionstart():
    if not os.access(SWITCHYARD, os.X_OK):
        raise pytest.UsageError(f"{SWITCHYARD} is not a program: build it, or set SWITCHYARD")
    _, most_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_descriptors, most_descriptors))
    enter_test_network()


@pytest.fixture(params=BACKENDS, ids=lambda backend: backend.name)
def backend(request):
    if refusal := request.param.refusal():
        pytest.skip(refusal)
    return request.param


@pytest.fixture(params=[1, 2], ids=["1shard", "2shards"])
def shards(request):
    return request.param


@pytest.fixture
def launch(tmp_path):
    """Starts brokers on a given back end. Each must exit cleanly on SIGTERM when the test ends."""
    folders = (tmp_path / f"data{number}" for number in itertools.count())
    with contextlib.ExitStack() as brokers:
        def launch_one(backend, *flags, data_dir=None, **options):
            broker = Broker(backend, data_dir or next(folders), *flags, **options)
            brokers.callback(broker.close)
            broker.wait_until_ready()
            return broker

        yield launch_one


@pytest.fixture
def start(launch, backend, shards):
    """Starts brokers with the test's flags, on each back end with one shard and with two."""
    return functools.partial(launch, backend, shards=shards)


@pytest.fixture
def broker(start):
    return start()


@pytest.fixture
def any_broker(launch):
    """One broker, for tests whose subject no back end affects."""
    return launch(AUTOMATIC, shards=2)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """The same for a whole module, whose tests clear up after themselves."""
    with shared_broker(tmp_path_factory, 2) as broker:
        yield broker


@pytest.fixture
def views(shared):
    with contextlib.closing(Views(shared)) as made:
        yield made


@pytest.fixture(scope="module")
def etcd(tmp_path_factory):
    with contextlib.closing(Etcd(tmp_path_factory.mktemp("etcd"))) as server:
        yield server


@pytest.fixture
def cluster(etcd, tmp_path):
    """It has no node yet."""
    with contextlib.closing(Cluster(etcd, tmp_path / "cluster")) as made:
        yield made
