"""The specs in examples/ train for real, on CPUs."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from git_server import serve_git
from harness import REPO, configuration_xml, installed, run_on_cluster

EXAMPLES = REPO / "examples"


def train(folder: Path, script: str, ranks: int) -> str:
    """Runs a shell script on a cluster, and checks that every rank's loss has fallen."""
    [python] = installed("venv/bin/python3")
    path = f"{python.parent}:{os.environ['PATH']}"
    # A task needs whatever leads this machine to its package registries.
    inherited = ["PATH", *filter(re.compile("(?i)^pip_|proxy$|cert|ca_bundle").search, os.environ)]
    (folder / "conf").mkdir()
    site = {"yarn.nodemanager.env-whitelist": ",".join(inherited)}
    (folder / "conf/yarn-site.xml").write_text(configuration_xml(site))
    run = run_on_cluster(folder, ["sh", "-ec", script], {"PATH": path}, ["--conf", "conf"])
    assert run.status == 0, run.output
    for rank in range(ranks):
        losses = re.findall(rf"rank {rank} of {ranks}: loss (\S+)", run.output)
        assert len(losses) == 10, run.output
        assert float(losses[-1]) < 0.6 * float(losses[0]), run.output
    return run.output


def copy_example(name: str, folder: Path) -> None:
    shutil.copytree(EXAMPLES / name, folder, dirs_exist_ok=True)


def test_xgboost(tmp_path: Path) -> None:
    copy_example("xgboost", tmp_path)
    train(tmp_path, "heddle submit experiment.yaml --file train.py", 3)


@pytest.mark.slow
def test_tensorflow(tmp_path: Path) -> None:
    copy_example("tensorflow", tmp_path)
    train(tmp_path, "heddle submit experiment.json --file train.py", 2)


@pytest.mark.slow
def test_pytorch_from_git_in_a_conda_environment(tmp_path: Path) -> None:
    if not shutil.which("micromamba") and not shutil.which("conda"):
        pytest.skip("neither conda nor micromamba is on PATH")
    copy_example("pytorch", tmp_path)
    spec = tmp_path / "experiment.yaml"
    with serve_git(tmp_path, {"train.py": (tmp_path / "train.py").read_text()}) as url:
        spec.write_text(re.sub(r"https://\S+", url, spec.read_text()))
        train(tmp_path, "heddle env create environment.yaml; heddle submit experiment.yaml", 2)
    shutil.rmtree(tmp_path / "cluster")  # The environments take gigabytes.


@pytest.mark.slow
def test_open_mpi_starts_its_ranks_in_the_workers_containers(tmp_path: Path) -> None:
    copy_example("mpi", tmp_path)
    subprocess.run(["mpicc", "fit.c", "-o", "fit"], cwd=tmp_path, check=True)
    script = """heddle submit job.yaml --file fit
        heddle app status --json $(heddle app list | grep -o 'application_[0-9_]*') > status.json"""
    output = train(tmp_path, script, 2)
    tasks = json.loads((tmp_path / "status.json").read_text())["tasks"]
    workers = [task["containerId"] for task in tasks if task["role"] == "worker"]
    assert sorted(re.findall(r"runs in (\S+)", output)) == sorted(workers)
