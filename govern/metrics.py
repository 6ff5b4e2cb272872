"""Prometheus metrics. A label is a source's name or one of a few fixed words, and never anything of a caller's."""

from __future__ import annotations

import json
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from proxy.evidence import Event

Reading = tuple[tuple[str, ...], float]  # a metric's name with its labels' values, and its value

_BOUNDS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0, 600.0)
_COUNTERS = {
    "statements": ("Audited statements and calls.", ["source", "outcome"]),
    "login_failures": ("Failed logins, to SQL and to the API.", []),
    "connections_ended": ("SQL connections that Govern turned away or ended.", ["sqlstate"]),
}
_GAUGES = {
    "connections": "SQL connections that are logged in.",
    "ready": "1 while /readyz answers 200.",
    "audit_log_writable": "0 while statements are refused for want of the audit log.",
    "policy_current": "0 while an edit of the policies is rejected or waiting.",
    "oidc_keys": "The identity provider's signing keys that are in use.",
    "tls_certificate_expiry_timestamp_seconds": "When the certificate in use expires.",
}


class Meter:
    def __init__(self) -> None:
        self.probes: list[Callable[[], Iterable[Reading]]] = []
        self.others: dict[int, Mapping[str, float]] = {}  # the latest snapshot of each other process
        self._counts: defaultdict[tuple[str, ...], float] = defaultdict(float)
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._registry.register(self)

    def count(self, events: Sequence[Event]) -> None:
        """On the audit log's thread, a batch at a time, so that no statement waits for it."""
        counts = self._counts
        kinds = Counter((each.source, each.outcome, bisect_left(_BOUNDS, each.seconds)) for each in events)
        for (source, outcome, bucket), number in kinds.items():
            counts["statements", source, outcome] += number
            counts["bucket", str(bucket)] += number
        counts["seconds",] += sum(each.seconds for each in events)

    def snapshot(self) -> dict[str, float]:
        readings = [*self._counts.copy().items(), *(each for probe in self.probes for each in probe())]
        return {json.dumps(key): value for key, value in readings}

    def exposition(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        totals: defaultdict[tuple[str, ...], float] = defaultdict(float)
        for snapshot in (self.snapshot(), *self.others.values()):
            for key, value in snapshot.items():
                totals[tuple(json.loads(key))] += value
        for name, (meaning, labels) in _COUNTERS.items():
            counter = CounterMetricFamily(f"govern_{name}", meaning, labels=labels)
            for each in sorted(each for each in totals if each[0] == name):
                counter.add_metric(each[1:], totals[each])
            yield counter
        for name, meaning in _GAUGES.items():
            if (name,) in totals:
                yield GaugeMetricFamily(f"govern_{name}", meaning, totals[name,])
        below = accumulate(totals["bucket", str(at)] for at in range(len(_BOUNDS) + 1))
        buckets = list(zip([*map(str, _BOUNDS), "+Inf"], below, strict=True))
        yield HistogramMetricFamily("govern_statement_seconds", "How long they took.", buckets, totals["seconds",])
