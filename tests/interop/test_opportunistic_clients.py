"""Hadoop's AMRMClient through a node's proxy, with distributed scheduling."""

from pathlib import Path

from harness import configuration_xml, require_passed, run_on_cluster


def test_a_java_master_gets_runs_and_promotes(tmp_path: Path, class_path: str) -> None:
    site = {"yarn.nodemanager.distributed-scheduling.enabled": "true"}
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/yarn-site.xml").write_text(configuration_xml(site))
    script = """export CLASSPATH=$HADOOP_CONF_DIR:$CLASSPATH
        exec "$JAVA_HOME/bin/java" -XX:TieredStopAtLevel=1 OpportunisticChecks "$0" """
    run = run_on_cluster(
        tmp_path,
        ["sh", "-c", script, tmp_path],
        {"CLASSPATH": class_path},
        ["--conf", tmp_path / "conf"],
    )
    assert run.status == 0, run.output
    for check in ["promotion", "ownChainOnly"]:
        require_passed(tmp_path, check)
