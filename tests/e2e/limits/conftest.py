"""Brokers under a cap on memory. One that outgrows it fails its test, by a 500 or by its exit."""

import pytest

pytest.register_assert_rewrite("limits.trial")

from harness.backends import AUTOMATIC  # noqa: E402
from limits.cap import DEFAULT_CAP, budget, under_cap  # noqa: E402


@pytest.fixture
def capped(launch):
    """Starts brokers as `launch` does, each with at most `cap` bytes of memory."""
    def launch_one(*flags, cap=DEFAULT_CAP, backend=AUTOMATIC, shards=2, descriptors=None,
                   **options):
        wrapper = under_cap(cap) + ([f"--nofile={descriptors}"] if descriptors else [])
        return launch(backend, *flags, *budget(cap, flags), shards=shards, wrapper=wrapper,
                      **options)

    return launch_one
