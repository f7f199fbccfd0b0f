"""skew_clocks.py RAW_DIRECTORY RANK:OFFSET_S:DRIFT_PPM...

Gives each named rank's collected log a node of its own, whose system clock is off and drifts. The events keep their
ticks, so a perfect fit finds that they need no correction.
"""
import ctypes
import struct
import sys
from pathlib import Path

HEADER = struct.Struct("<4I")
zstd = ctypes.CDLL("libzstd.so.1")


def transform(function, data, room, *level):
    result = ctypes.create_string_buffer(room)
    length = function(result, ctypes.c_size_t(room), data, ctypes.c_size_t(len(data)), *level)
    return result.raw[:length]


def skew(facts, offset_s, drift_ppm):
    start_ns = next(int(value.split()[1]) for key, value in facts if key == b"clock")
    for key, value in facts:
        if key == b"clock":
            ticks, steady_ns, real_ns = map(int, value.split())
            gained_ns = round((steady_ns - start_ns) * drift_ppm / 1e6)
            value = b"%d %d %d" % (ticks, steady_ns + gained_ns, real_ns + gained_ns + round(offset_s * 1e9))
        elif key in (b"boot", b"node"):
            value += b"-" + dict(facts)[b"mpi_rank"]
        yield key, value


skews = {words[0].encode(): tuple(map(float, words[1:])) for words in (word.split(":") for word in sys.argv[2:])}
for path in Path(sys.argv[1]).glob("*.log"):
    data = path.read_bytes()
    kind, thread, size, packed_size = HEADER.unpack_from(data)
    end = HEADER.size + packed_size
    words = transform(zstd.ZSTD_decompress, data[HEADER.size:end], size).split(b"\0")
    facts = list(zip(words[::2], words[1::2]))
    if dict(facts)[b"mpi_rank"] in skews:
        text = b"".join(b"%s\0%s\0" % fact for fact in skew(facts, *skews[dict(facts)[b"mpi_rank"]]))
        packed = transform(zstd.ZSTD_compress, text, 2 * len(text), 1)
        path.write_bytes(HEADER.pack(kind, thread, len(text), len(packed)) + packed + data[end:])
