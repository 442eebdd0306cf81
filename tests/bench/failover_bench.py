"""Kills the active one of two resource managers under a light load, and times the next grant."""

import contextlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import yarn_peer
from bench_support import BIN, Figures, await_port, free_addresses, running, write_xml, zookeeper

RM = "yarn.resourcemanager"
# With how long each may wait for its nodes. YARN always waits that long; 10 s is the default.
CONTENDERS = {"Heddle": 10000, "YARN": 10000, "YARN, without its wait for nodes": 0}
YARN_STORE = "org.apache.hadoop.yarn.server.resourcemanager.recovery.ZKRMStateStore"
RATIOS = {"failover": ("lease_loss_to_grant_ms", False)}


def start(is_yarn: bool, work: Path, site: dict[str, str], heap_mb: int) -> subprocess.Popen[bytes]:
    work.mkdir()
    write_xml(work / "capacity-scheduler.xml", yarn_peer.CAPACITY_SCHEDULER)
    write_xml(work / "yarn-site.xml", (yarn_peer.YARN_SITE if is_yarn else {}) | site)
    if is_yarn:
        return yarn_peer.start(work, work, heap_mb)
    with (work / "rm.log").open("wb") as log:
        return subprocess.Popen([BIN / "heddle-rm", "--conf", work], stdout=log, stderr=log)


def run_once(name: str, nodes: int, heap_mb: int) -> Figures:
    is_yarn = name != "Heddle"
    with contextlib.ExitStack() as stack:
        work = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="heddle-bench-")))
        site = {
            "hadoop.zk.address": stack.enter_context(zookeeper(work)),
            "hadoop.zk.timeout-ms": "10000",
            f"{RM}.ha.enabled": "true",
            f"{RM}.ha.rm-ids": "rm1,rm2",
            f"{RM}.cluster-id": "bench",
            f"{RM}.store.class": YARN_STORE,
            f"{RM}.work-preserving-recovery.scheduling-wait-ms": str(CONTENDERS[name]),
        }
        managers = []
        for own in ["rm1", "rm2"]:
            addresses = free_addresses()
            site |= {f"{key}.{own}": value for key, value in addresses.items()}
        for own, key in [("rm1", "address"), ("rm2", "admin.address")]:
            manager = start(is_yarn, work / own, site | {f"{RM}.ha.id": own}, heap_mb)
            managers.append(stack.enter_context(running(manager)))
            await_port(site[f"{RM}.{key}.{own}"])
            if not is_yarn:  # Its standby listens too.
                status = 'until "$0" ha status --conf "$1" | grep -q ACTIVE; do sleep 0.1; done'
                subprocess.run(["sh", "-c", status, BIN / "heddle", work / own], check=True)
        lease = "bench/ActiveStandbyElectorLock" if is_yarn else "heddle-bench"
        flags = {
            "conf": work / "rm1",
            "pid": managers[0].pid,
            "lease": f"/yarn-leader-election/{lease}",
            "nodes": nodes,
            "applications": 100,
            "window": 10,
            "warmup_seconds": 15 if is_yarn else 5,
        }
        command = [str(BIN / "heddle-load"), *(f"--{key}={value}" for key, value in flags.items())]
        load = subprocess.run(command, stdout=subprocess.PIPE, check=False, timeout=600)
        if load.returncode != 0:
            log = "".join(path.read_text(errors="replace") for path in work.glob("*/rm.log"))
            sys.exit(f"the run against {name} failed; its logs end:\n{log[-2000:]}")
    return dict(json.loads(load.stdout))
