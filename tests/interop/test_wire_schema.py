"""proto/wire against the descriptors in Hadoop's jars, compared by java/WireSchema.java."""

import shutil
import subprocess
from pathlib import Path

from harness import REPO, java_home

# File, the right text, a wrong one, and what must then be reported.
MISTAKES = [
    ("types", "cluster_timestamp = 2", "cluster_timestamp = 9", "cluster_timestamp: no field 9"),
    ("types", "int32 vcores", "sint32 vcores", "Resource.vcores: type"),
    ("types", "repeated string tags", "optional string tags", "Entry.tags: repeated"),
    ("types", "[default = -1000]", "[default = -1]", "ContainerStatus.exit_status: default"),
    ("types", "NODE_LOST = 5", "NODE_LOST = 55", "NODE_LOST: no value 55"),
    ("types", "message Empty {}", "message Empty {} message Stray {}", "Stray: never reached"),
    ("types", "enum NodeState", "enum Odd { ODD = 1; } enum NodeState", "Odd: never reached"),
    ("ipc", "optional bytes client_id = 4;", "", "RequestHeader: lacks required field 4"),
    ("master", "rpc allocate", "rpc allot", "allot: no such method"),
]


def differences(root: Path, scratch: Path, class_path: str) -> list[str]:
    descriptors = scratch / "wire.pb"
    sources = sorted(root.glob("proto/wire/*.proto"))
    subprocess.run(
        ["protoc", f"-I{root}", "--include_imports", f"-o{descriptors}", *sources], check=True
    )
    comparison = subprocess.run(
        [java_home() / "bin/java", "-classpath", class_path, "WireSchema", descriptors],
        check=True,
        stdout=subprocess.PIPE,
        text=True,
    )
    return comparison.stdout.splitlines()


def test_schema_matches_hadoop(tmp_path: Path, class_path: str) -> None:
    found = differences(REPO, tmp_path, class_path)
    assert not found, "\n".join(found)


def test_planted_mistakes_are_reported(tmp_path: Path, class_path: str) -> None:
    wire = shutil.copytree(REPO / "proto", tmp_path / "proto") / "wire"
    for name, right, wrong, _ in MISTAKES:
        source = wire / f"{name}.proto"
        assert right in source.read_text()
        source.write_text(source.read_text().replace(right, wrong, 1))

    found = "\n".join(differences(tmp_path, tmp_path, class_path))

    assert [report for *_, report in MISTAKES if report not in found] == [], found
