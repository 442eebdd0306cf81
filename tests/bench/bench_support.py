"""What the benchmarks share."""

import socket
from pathlib import Path
from xml.sax.saxutils import escape

BIN = Path(__file__).resolve().parents[2] / "build/bin"
Figures = dict[str, float]


def write_xml(path: Path, properties: dict[str, str]) -> None:
    rows = "".join(
        f"<property><name>{key}</name><value>{escape(value)}</value></property>\n"
        for key, value in properties.items()
    )
    path.write_text(f"<configuration>\n{rows}</configuration>\n")


def free_addresses(more: tuple[str, ...] = ()) -> dict[str, str]:
    """A port on loopback for each of the resource manager's address keys, and for `more`."""
    names = ["address", "scheduler.address", "resource-tracker.address", "admin.address"]
    keys = [*(f"yarn.resourcemanager.{name}" for name in names), *more]
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in keys]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return {key: f"127.0.0.1:{port}" for key, port in zip(keys, ports, strict=True)}
