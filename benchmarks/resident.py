"""The memory that this process holds, in bytes, as Linux counts it."""

from pathlib import Path


def _status_bytes(field: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0])


def current() -> int:
    return _status_bytes("VmRSS")


def peak() -> int:
    """Since `reset_peak`. `getrusage` would count the parent's peak too."""
    return _status_bytes("VmHWM")


def reset_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")
