"""Where the binaries and real clients are, and how to run a command on a local cluster."""

import os
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

import pytest

HERE = Path(__file__).resolve().parent
REPO = HERE.parents[1]
HEDDLE = Path(os.environ.get("HEDDLE_BIN") or REPO / "build/bin").resolve() / "heddle"
CACHE = Path(os.environ.get("HEDDLE_CACHE") or Path.home() / ".cache/heddle").resolve()

_RUN_LIMIT_SECONDS = 600
_STOP_LIMIT_SECONDS = 15


@dataclass(frozen=True)
class Run:
    status: int
    output: str


def installed(pattern: str) -> list[Path]:
    """The paths in the cache that match a glob pattern; at least one."""
    paths = sorted(CACHE.glob(pattern))
    if not paths:
        raise FileNotFoundError(f"no {CACHE / pattern}; run scripts/install-clients")
    return paths


def java_home() -> Path:
    if home := os.environ.get("JAVA_HOME"):
        return Path(home)
    if java := shutil.which("java"):
        return Path(java).resolve().parents[1]
    raise FileNotFoundError("no java on PATH; install JDK 17")


def properties_xml(settings: Mapping[str, object], final: bool = False) -> str:
    mark = "<final>true</final>" if final else ""
    return "".join(
        f"<property><name>{key}</name><value>{escape(str(value))}</value>{mark}</property>\n"
        for key, value in settings.items()
    )


def configuration_xml(settings: Mapping[str, object], final: bool = False) -> str:
    return f"<configuration>\n{properties_xml(settings, final)}</configuration>\n"


def run_on_cluster(
    folder: Path,
    command: Sequence[str | Path],
    environment: Mapping[str, str],
    options: Sequence[str | Path] = (),
) -> Run:
    """Runs a command in `folder` on two nodes, whose files go in `folder`/cluster."""
    log = folder / "output.log"
    # A file, because a stray container would hold a pipe open for ever.
    with log.open("wb") as output:
        process = subprocess.Popen(
            [
                HEDDLE,
                "local",
                "--nodes",
                "2",
                "--dir",
                folder / "cluster",
                *options,
                "--",
                *command,
            ],
            cwd=folder,
            env={**os.environ, "JAVA_HOME": str(java_home()), **environment},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        status = process.wait(_RUN_LIMIT_SECONDS)
    finally:
        _stop(process)
    return Run(status, log.read_text(errors="replace"))


def _stop(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is not None:
        return
    process.terminate()
    try:
        process.wait(_STOP_LIMIT_SECONDS)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def require_passed(folder: Path, check: str) -> None:
    """Fails with the verdict that a Java program left for the check, unless it passed."""
    verdict = folder / "verdicts" / check
    text = verdict.read_text() if verdict.exists() else "never finished"
    if text != "passed":
        pytest.fail(f"{text}\nSee the logs in {folder}", pytrace=False)
