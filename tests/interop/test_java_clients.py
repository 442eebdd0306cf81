"""Hadoop's YarnClient, AMRMClient and NMClient against a local cluster.

A JVM is slow to start, so java/Scenarios.java makes every check in one run and leaves a verdict
file for each. Each test here reports the verdict of the Java method of the same name.
"""

from pathlib import Path

import pytest
from harness import require_passed, run_on_cluster

CHECKS = [
    "nodeReports",
    "queueReports",
    "resourceTypes",
    "unknownIds",
    "managedMaster",
    "devicesAreGranted",
    "tagsAndAttributesComeBack",
    "hostLocality",
    "filesAndArchives",
    "exitStatuses",
    "stoppedContainer",
    "releasedContainer",
    "signals",
    "memoryLimit",
    "retryPolicy",
    "unknownService",
    "forgedToken",
    "reusedToken",
    "unmanagedMaster",
    "attemptAndContainerReports",
    "applicationFilters",
    "priorityUpdate",
    "kill",
    "oversizedMaster",
    "oversizedAsks",
    "attemptsRunOut",
    "secondAttemptKeepsContainers",
    "managerRestart",
    "nothingLeaks",
]

YARN_SITE = """\
<configuration>
  <property><name>yarn.cluster.max-application-priority</name><value>10</value></property>
</configuration>
"""


@pytest.fixture(scope="module")
def work(tmp_path_factory: pytest.TempPathFactory, class_path: str) -> Path:
    """The folder in which the scenarios have run."""
    folder = tmp_path_factory.mktemp("java-clients")
    conf = folder / "conf"
    conf.mkdir()
    (conf / "yarn-site.xml").write_text(YARN_SITE)
    script = """
        export CLASSPATH=$HADOOP_CONF_DIR:$CLASSPATH
        exec "$JAVA_HOME/bin/java" -XX:TieredStopAtLevel=1 Scenarios "$@"
    """
    run = run_on_cluster(
        folder,
        ["sh", "-c", script, "sh", folder, folder / "cluster/rm.pid"],
        {"CLASSPATH": class_path},
        ["--conf", conf, "--node-resources", "memory=8G,vcores=8,gpu=2,example.com/licence=4"],
    )
    assert run.status == 0, run.output
    return folder


@pytest.mark.parametrize("check", CHECKS)
def test_check(work: Path, check: str) -> None:
    require_passed(work, check)


def test_every_verdict_is_reported(work: Path) -> None:
    assert {verdict.name for verdict in (work / "verdicts").iterdir()} <= set(CHECKS)
