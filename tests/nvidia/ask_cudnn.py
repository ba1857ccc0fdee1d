"""Asks the real cuDNN, for a card that is only described, which engines it has for the simulator's graphs.

    python ask_cudnn.py LIBRARY CAPABILITY < graphs

Each line of the input is a descriptor, `[type, [attribute, its type, values...]...]`, in which a value may be one too.
The line of output lists the engines, each as the names of its notes, or else is cuDNN's objection.
"""

import ctypes
import json
import re
import sys
from pathlib import Path

CUDNN = ctypes.CDLL(sys.argv[1])
HEADER = (Path(sys.argv[1]).parents[1] / "include/cudnn_graph.h").read_text()
NAMES = {name: int(value) for name, value in re.findall(r"CUDNN_(\w+)[ A-Z_]*= (\d+)", HEADER)}
DESCRIPTOR = NAMES["TYPE_BACKEND_DESCRIPTOR"]
C_TYPES = {
    NAMES["TYPE_BOOLEAN"]: ctypes.c_bool,
    NAMES["TYPE_CHAR"]: ctypes.c_char,
    NAMES["TYPE_DOUBLE"]: ctypes.c_double,
    NAMES["TYPE_FLOAT"]: ctypes.c_float,
    NAMES["TYPE_INT64"]: ctypes.c_int64,
    DESCRIPTOR: ctypes.c_void_p,
}

# An A100 and an H100.
CARDS = {
    "80": {"deviceVer": 800, "multiProcessorCount": 108, "maxSharedMemoryPerBlockOptin": 166912},
    "90": {"deviceVer": 900, "multiProcessorCount": 132, "maxSharedMemoryPerBlockOptin": 232448},
}
ANY_CARD = {
    "deviceName": "NVIDIA",
    "driverVer": 13000,
    "cudaDeviceId": 0,
    "pciDeviceId": 0,
    "isTccDriver": 0,
    "supportCoopLaunch": 1,
    "smCountOrigin": 0,
    "smClockRateKHz": 1410000,
    "memClockRateKHz": 1593000,
    "memoryBusWidth": 5120,
    "totalGlobalMem": 80 << 30,
    "l2CacheSize": 40 << 20,
    "maxSharedMemoryPerBlock": 49152,
    "oversizedSharedMemoryPerBlock": 0,
    "reservedSharedMemoryPerBlock": 1024,
    "regsPerBlock": 65536,
    "maxRegistersPerSM": 65536,
    "warpSize": 32,
    "maxCtasPerSM": 32,
    "maxThreadsPerBlock": 1024,
    "maxThreadsPerSM": 2048,
    "maxBlockSize": [1024, 1024, 64],
    "maxGridSize": [2**31 - 1, 65535, 65535],
}


def check(status):
    if status != 0:
        reason = ctypes.create_string_buffer(500)
        CUDNN.cudnnGetLastErrorString(reason, ctypes.c_size_t(len(reason)))
        raise ValueError(f"status {status}: {reason.value.decode()}")


def empty(kind):
    made = ctypes.c_void_p()
    check(CUDNN.cudnnBackendCreateDescriptor(kind, ctypes.byref(made)))
    return made


def describe(kind, *attributes):
    made = empty(kind)
    for name, its_type, *values in attributes:
        values = [describe(*value) if isinstance(value, list) else value for value in values]
        array = (C_TYPES.get(its_type, ctypes.c_int) * len(values))(*values)
        check(CUDNN.cudnnBackendSetAttribute(made, name, its_type, ctypes.c_int64(len(values)), array))
    check(CUDNN.cudnnBackendFinalize(made))
    return made


def read(descriptor, name, its_type, kind=None):
    """As Sampan does: it asks how many values there are, and then for those."""
    count = ctypes.c_int64(1)
    get = CUDNN.cudnnBackendGetAttribute
    if name != "ENGINECFG_ENGINE":
        check(get(descriptor, NAMES[f"ATTR_{name}"], its_type, ctypes.c_int64(0), ctypes.byref(count), None))
    room = count.value
    values = [empty(NAMES[f"BACKEND_{kind}_DESCRIPTOR"]) if kind else 0 for _ in range(room)]
    array = (C_TYPES.get(its_type, ctypes.c_int) * room)(*values)
    if room:
        check(get(descriptor, NAMES[f"ATTR_{name}"], its_type, ctypes.c_int64(room), ctypes.byref(count), array))
    return (values if kind else list(array))[: count.value]


def notes_of(engine, kind):
    names = {value: name.removeprefix(f"{kind}_") for name, value in NAMES.items() if name.startswith(kind)}
    return [names.get(note, str(note)) for note in read(engine, f"ENGINE_{kind}", NAMES[f"TYPE_{kind}"])]


def notes_of_engines(graph, card):
    for mode in ("A", "FALLBACK"):
        heuristics = describe(
            NAMES["BACKEND_ENGINEHEUR_DESCRIPTOR"],
            (NAMES["ATTR_ENGINEHEUR_OPERATION_GRAPH"], DESCRIPTOR, graph),
            (NAMES["ATTR_ENGINEHEUR_DEVICEPROP"], DESCRIPTOR, card),
            (NAMES["ATTR_ENGINEHEUR_MODE"], NAMES["TYPE_HEUR_MODE"], NAMES[f"HEUR_MODE_{mode}"]),
        )
        for configuration in read(heuristics, "ENGINEHEUR_RESULTS", DESCRIPTOR, "ENGINECFG"):
            [engine] = read(configuration, "ENGINECFG_ENGINE", DESCRIPTOR, "ENGINE")
            yield notes_of(engine, "NUMERICAL_NOTE") + notes_of(engine, "BEHAVIOR_NOTE")


def main():
    properties = json.dumps(ANY_CARD | CARDS[sys.argv[2]]).encode() + b"\0"
    text = (NAMES["ATTR_DEVICEPROP_JSON_REPRESENTATION"], NAMES["TYPE_CHAR"], *properties)
    card = describe(NAMES["BACKEND_DEVICEPROP_DESCRIPTOR"], text)
    for line in sys.stdin:
        try:
            print(json.dumps(list(notes_of_engines(describe(*json.loads(line)), card))))
        except ValueError as error:
            print(json.dumps(str(error)))


if __name__ == "__main__":
    main()
