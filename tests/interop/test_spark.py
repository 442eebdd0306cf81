"""Unmodified spark-submit against a local cluster."""

import json
from pathlib import Path

import pytest
from harness import HERE, Run, installed, run_on_cluster

SUMS = [sum(range(remainder, 1000, 7)) for remainder in range(7)]


def submit(folder: Path, mode: str, *arguments: str, upload_jars: bool = False) -> Run:
    [spark_home] = installed("venv/lib/python*/site-packages/pyspark")
    [python] = installed("venv/bin/python3")
    settings = {
        "spark.pyspark.python": python,
        "spark.executor.instances": 2,
        # Both executors must be there when the job starts, for the shuffle to pass between them.
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
        "spark.yarn.maxAppAttempts": 1,
        "spark.yarn.stagingDir": (folder / "staging").as_uri(),
        "spark.yarn.appMasterEnv.SPARK_LOCAL_IP": "127.0.0.1",
        # These JVMs live for seconds, so the optimising compiler only slows them down.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.yarn.am.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    if not upload_jars:
        settings["spark.yarn.jars"] = f"local:{spark_home}/jars/*"
    command: list[str | Path] = [*installed("venv/bin/spark-submit")]
    command += ["--master", "yarn", "--deploy-mode", mode]
    for key, value in settings.items():
        command += ["--conf", f"{key}={value}"]
    command += [HERE / "spark_job.py", folder / "result.json", *arguments]
    environment = {"SPARK_HOME": str(spark_home), "SPARK_LOCAL_IP": "127.0.0.1"}
    return run_on_cluster(folder, command, environment)


@pytest.mark.parametrize(("mode", "upload_jars"), [("client", False), ("cluster", True)])
def test_job_with_a_shuffle(tmp_path: Path, mode: str, upload_jars: bool) -> None:
    run = submit(tmp_path, mode, upload_jars=upload_jars)

    assert run.status == 0, run.output
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["sums"] == SUMS
    assert (result["driver_container"] is not None) == (mode == "cluster")
    application = result["application"].removeprefix("application")
    executors = set(result["task_containers"])
    assert len(executors) == 2
    assert all(application in container for container in executors)


def test_failed_job_fails_the_submitter(tmp_path: Path) -> None:
    run = submit(tmp_path, "cluster", "--fail")

    assert run.status != 0, run.output
    # In cluster mode this text can only have come through the application's report.
    assert "User application exited with status 17" in run.output, run.output
