"""Follows the life of I/O handles over all threads, and sums the operations by file."""
from collections import Counter, defaultdict

from otf2 import IoHandleFlag, IoOperationFlag, IoOperationMode, RegionRole

from invalid import require

MODES = {IoOperationMode.READ: "read", IoOperationMode.WRITE: "written", IoOperationMode.FLUSH: None}


def has_flag(flags, flag):
    return bool(flags.value & flag.value)


class Files:
    def __init__(self):
        self.active = {}
        self.pending = {}
        self.totals = defaultdict(Counter)
        self.paradigms = defaultdict(set)
        self.openings = defaultdict(list)

    def replay(self, timeline, event):
        kind = type(event).__name__
        if kind.startswith("Io"):
            role = timeline.stack and timeline.stack[-1].region.region_role
            require(role in (RegionRole.FILE_IO, RegionRole.FILE_IO_METADATA), "outside any call of file I/O")
            getattr(self, "on_" + kind)(timeline.location, event)
        elif kind.endswith("Leave"):
            require(timeline.location not in self.pending, "leaves inside an I/O operation")

    def is_active(self, location, handle):
        return self.active.get((location.group, handle), has_flag(handle.io_handle_flags, IoHandleFlag.PRE_CREATED))

    def count(self, location, handle, key, amount=1):
        require(self.is_active(location, handle), "the handle is not active")
        self.paradigms[handle.file.name].add(handle.io_paradigm.identification)
        self.totals[handle.file.name][key] += amount

    def activate(self, location, handle):
        require(not self.is_active(location, handle), "the handle is active already")
        self.active[location.group, handle] = True
        self.count(location, handle, "opens")

    def on_IoCreateHandle(self, location, event):
        self.activate(location, event.handle)
        opening = [event.mode.value, event.creation_flags.value, event.status_flags.value]
        if opening not in self.openings[event.handle.file.name]:
            self.openings[event.handle.file.name].append(opening)

    def on_IoDuplicateHandle(self, location, event):
        self.count(location, event.old_handle, "duplicates")
        self.activate(location, event.new_handle)

    def on_IoDestroyHandle(self, location, event):
        self.count(location, event.handle, "closes")
        self.active[location.group, event.handle] = False

    def on_IoOperationBegin(self, location, event):
        require(location not in self.pending, "begins inside another operation")
        collective = has_flag(event.operation_flags, IoOperationFlag.COLLECTIVE)
        require(not collective or event.handle.comm, "a collective operation without a communicator")
        self.count(location, event.handle, "collectives", collective)
        self.pending[location] = event

    def on_IoOperationComplete(self, location, event):
        begin = self.pending.pop(location, None)
        require(begin and (begin.handle, begin.matching_id) == (event.handle, event.matching_id), "never began")
        require(event.bytes_result <= begin.bytes_request, "moves more than it asked for")
        if MODES[begin.mode]:
            self.count(location, event.handle, "bytes_" + MODES[begin.mode], event.bytes_result)

    def summarise(self):
        keys = ("opens", "duplicates", "closes", "collectives", "bytes_read", "bytes_written")
        return {"files": [{"name": name, "paradigms": sorted(self.paradigms[name]), "openings": self.openings[name],
                           **{key: totals[key] for key in keys}}
                          for name, totals in self.totals.items()]}
