"""A broker's memory and descriptors over time."""
import os
import re
import statistics
from pathlib import Path


class Vitals:
    def __init__(self, name, pid):
        self.name = name
        self._pid = pid
        self.mebibytes = []
        self.descriptors = []

    def sample(self):
        status = Path(f"/proc/{self._pid}/status").read_text()
        self.mebibytes.append(int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024)
        self.descriptors.append(len(os.listdir(f"/proc/{self._pid}/fd")))

    def describe(self):
        return (f"{self.name}: MiB {quarters(self.mebibytes, statistics.median)}, "
                f"descriptors {quarters(self.descriptors, min)}")

    def findings(self):
        """The first quarter is for pools and caches to fill."""
        _, early, _, late = quarters(self.mebibytes, statistics.median)
        _, few, _, many = quarters(self.descriptors, min)
        return [f"{self.name}: {what} grew from {before} to {after}"
                for what, before, after, most in [("memory", early, late, 1.1 * early),
                                                  ("descriptors", few, many, few + 4)]
                if after > most]


def quarters(samples, summarise):
    size = len(samples) / 4
    return [round(summarise(samples[int(index * size):int((index + 1) * size)]))
            for index in range(4)]
