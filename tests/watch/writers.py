"""Invented servers that add to a spool as the preload does. All count as long dead."""

import itertools

from synthetic import MIB, SPOOL_HEADER, Trace


class Writer:
    """Writers share a clock and a count of ops, so that no two files look like copies."""

    trace = Trace()
    pids = itertools.count(100)

    def __init__(self, folder, labels=""):
        self.process = self.trace.process(next(self.pids), labels=labels)
        self.path = folder / f"{self.process.pid}-0.spool"

    def cycles(self, count=1):
        """The records of so many more cycles."""
        for _ in range(count):
            self.trace.cycle(self.process, size=4 * MIB)
        records = b"".join(event.encode() for event in self.process.events)
        self.process.events.clear()
        return records

    def append(self, records):
        with self.path.open("ab") as file:
            file.write(records if file.tell() else SPOOL_HEADER + records)

    def write(self, count=1):
        self.append(self.cycles(count))
        return self


def caught_up(watch, folder):
    """The metrics, once all that was written before this call has had its two passes."""
    for _ in range(2):
        name = str(next(Writer.pids))
        Writer(folder, f"sentinel={name}").write()
        metrics = watch.until(lambda metrics: metrics.operations(sentinel=name))
    return metrics
