"""Keeps the metric events of each location, with the call that they fall in."""
from otf2 import MetricMode

from invalid import require


class Metrics:
    def __init__(self, trace):
        self.clock = trace.definitions.clock_properties
        self.latest = {}
        self.readings = []

    def replay(self, timeline, event):
        if type(event).__name__ != "Metric":
            return
        location = timeline.location
        values = dict(zip(event.metric.members, event.values, strict=True))
        for member, value in values.items():
            if member.metric_mode == MetricMode.ACCUMULATED_START:
                require(value >= self.latest.get((location, member), 0), member.name, "shrinks")
            self.latest[location, member] = value
        self.readings.append({
            "process": location.group.name, "thread": location.name,
            "time_s": (event.time - self.clock.global_offset) / self.clock.timer_resolution,
            "inside": timeline.stack[-1].region.name if timeline.stack else None,
            **{member.name: value for member, value in values.items()}})

    def summarise(self):
        return {"readings": self.readings}
