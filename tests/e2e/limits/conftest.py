"""Brokers under a cap on memory. One that outgrows it fails its test, by a 500 or by its exit."""

import pytest

from harness.backends import AUTOMATIC
from limits.cap import DEFAULT_CAP, budget, under_cap


@pytest.fixture
def capped(launch):
    """Starts brokers as `launch` does, each with at most `cap` bytes of memory."""
    def launch_one(*flags, cap=DEFAULT_CAP, backend=AUTOMATIC, shards=2, **options):
        return launch(backend, *flags, *budget(cap, flags), shards=shards, wrapper=under_cap(cap),
                      **options)

    return launch_one
