"""Puts the same load on heddle-rm and on Apache YARN's ResourceManager, and compares them."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import failover_bench
import node_bench
import short_tasks
import simulate_bench
import yarn_peer
from bench_support import BIN, Figures, free_addresses, write_xml

# For each ratio: the figure, and whether more of it is better.
RATIOS = {
    "allocations_per_cpu_second": ("allocations_per_cpu_second", True),
    "allocations_per_second": ("allocations_per_second", True),
    "grant_latency_p99": ("grant_p99_ms", False),
    "rm_memory": ("resident_mb", False),
}


@dataclass(frozen=True)
class Contender:
    name: str
    is_yarn: bool = False
    asynchronous: bool = False
    queues: int = 1


CONTENDERS = [
    Contender("Heddle"),
    Contender("YARN, on heartbeats", is_yarn=True),
    Contender("YARN, asynchronous", is_yarn=True, asynchronous=True),
]


def many_queues(count: int) -> dict[str, str]:
    """Equal queues, each with a cap and a user limit that are checked but do not bind."""
    root = "yarn.scheduler.capacity.root"
    queues = {f"{root}.queues": ",".join(f"q{number}" for number in range(count))}
    for number in range(count):
        queues[f"{root}.q{number}.capacity"] = "1w"
        queues[f"{root}.q{number}.maximum-capacity"] = "50"
        queues[f"{root}.q{number}.user-limit-factor"] = "10"
    return queues


def start(contender: Contender, work: Path, options: argparse.Namespace) -> subprocess.Popen[bytes]:
    site = free_addresses()
    site["yarn.resourcemanager.nodemanagers.heartbeat-interval-ms"] = str(options.heartbeat_ms)
    queues = dict(yarn_peer.CAPACITY_SCHEDULER)
    if contender.queues > 1:
        queues |= many_queues(contender.queues)
    if contender.asynchronous:
        queues |= yarn_peer.ASYNC_SCHEDULING
    write_xml(work / "capacity-scheduler.xml", queues)
    if contender.is_yarn:
        write_xml(work / "yarn-site.xml", yarn_peer.YARN_SITE | site)
        return yarn_peer.start(work, work, options.heap_mb)
    write_xml(work / "yarn-site.xml", site | {"heddle.rm.state-dir": str(work / "state")})
    with (work / "rm.log").open("wb") as log:
        return subprocess.Popen([BIN / "heddle-rm", "--conf", work], stdout=log, stderr=log)


def run_once(contender: Contender, options: argparse.Namespace) -> Figures:
    with tempfile.TemporaryDirectory(prefix="heddle-bench-") as folder:
        work = Path(folder)
        manager = start(contender, work, options)
        flags = {
            "conf": work,
            "pid": manager.pid,
            "nodes": options.nodes,
            "applications": options.applications,
            "window": options.window,
            "queues": contender.queues,
            "master_interval_ms": options.master_interval_ms,
            "seconds": options.seconds,
            # The JVM needs its warm-up; Heddle only has to reach the steady state.
            "warmup_seconds": options.warmup if contender.is_yarn else 5,
        }
        command = [str(BIN / "heddle-load"), *(f"--{key}={value}" for key, value in flags.items())]
        try:
            load = subprocess.run(command, stdout=subprocess.PIPE, check=False)
        finally:
            manager.kill()
            manager.wait()
        if load.returncode != 0:
            log = (work / "rm.log").read_text(errors="replace")
            sys.exit(f"the run against {contender.name} failed; its log ends:\n{log[-2000:]}")
    raw = json.loads(load.stdout)
    return {
        "allocations_per_second": raw["allocations"] / raw["seconds"],
        "allocations_per_cpu_second": raw["allocations"] / raw["manager_cpu_seconds"],
        "grant_p50_ms": raw["grant_micros_p50"] / 1000,
        "grant_p99_ms": raw["grant_micros_p99"] / 1000,
        "resident_mb": raw["manager_resident_bytes"] / 2**20,
        "manager_cores": raw["manager_cpu_seconds"] / raw["seconds"],
        "generator_cores": raw["generator_cpu_seconds"] / raw["seconds"],
    }


def compare(medians: dict[str, Figures], wanted: dict[str, tuple[str, bool]]) -> Figures:
    """How many times better Heddle is than YARN's better mode for each figure."""
    ours = medians["Heddle"]
    theirs = [figures for name, figures in medians.items() if name != "Heddle"]
    ratios = {}
    for name, (figure, more_is_better) in wanted.items():
        values = [each[figure] for each in theirs]
        if values:
            ratios[name] = (
                ours[figure] / max(values) if more_is_better else min(values) / ours[figure]
            )
    return ratios


def print_table(runs: dict[str, list[Figures]], ratios: Figures) -> None:
    def number(value: float) -> str:
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    print("| Median (least to most) | " + " | ".join(runs) + " |")
    print("|---" * (len(runs) + 1) + "|")
    for figure in runs["Heddle"][0]:
        cells = []
        for results in runs.values():
            values = [each[figure] for each in results]
            middle, least, most = map(number, [statistics.median(values), min(values), max(values)])
            cells.append(f"{middle} ({least} to {most})")
        print(f"| {figure} | " + " | ".join(cells) + " |")
    print()
    for name, ratio in ratios.items():
        print(f"{name}: Heddle is {ratio:.2f} times as good as the best other column")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--nodes", type=int, default=2000)
    parser.add_argument("--applications", type=int, default=200)
    parser.add_argument("--window", type=int, default=300, help="containers for each application")
    parser.add_argument("--heartbeat-ms", type=int, default=1000)
    parser.add_argument("--master-interval-ms", type=int, default=200)
    parser.add_argument(
        "--queues", type=int, default=1, help="compare Heddle with this many queues and with one"
    )
    parser.add_argument("--heap-mb", type=int, default=1024, help="YARN's heap")
    parser.add_argument("--warmup", type=int, default=60, help="seconds of load to warm the JVM")
    parser.add_argument("--seconds", type=int, default=20, help="length of each measurement")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="one repeat")
    parser.add_argument(
        "--only", default="", help="run Heddle and the peers with this in their name"
    )
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--gang", action="store_true", help="time a large gang's placement instead")
    parser.add_argument("--node", action="store_true", help="compare the node managers instead")
    parser.add_argument(
        "--short-tasks", action="store_true", help="compare the three ways of granting instead"
    )
    parser.add_argument("--failover", action="store_true", help="compare failovers instead")
    parser.add_argument("--simulate", action="store_true", help="time `heddle simulate` instead")
    options = parser.parse_args()
    if options.simulate:
        print_table({"Heddle": [simulate_bench.run_once() for _ in range(options.repeats)]}, {})
        return
    if options.short_tasks:
        short_tasks.main(1 if options.quick else options.repeats)
        return
    if options.gang:
        runs = {"Heddle": json.loads(subprocess.check_output(BIN / "heddle-gang-bench"))["runs"]}
        print(json.dumps({"runs": runs})) if options.json else print_table(runs, {})
        return

    contenders = [each for each in CONTENDERS if not each.is_yarn or options.only in each.name]
    if options.queues > 1:
        contenders = [Contender("Heddle", queues=options.queues), Contender("Heddle, one queue")]
    if options.node:
        contenders = [Contender("Heddle"), Contender("YARN", is_yarn=True)]
    if options.failover:
        contenders = [Contender(name) for name in failover_bench.CONTENDERS]

    def measure(contender: Contender) -> Figures:
        if options.failover:
            return failover_bench.run_once(contender.name, options.nodes, options.heap_mb)
        if options.node:
            return node_bench.run_once(contender.is_yarn)
        return run_once(contender, options)

    runs = {each.name: [] for each in contenders}
    for _ in range(1 if options.quick else options.repeats):
        for contender in contenders:
            print(f"measuring {contender.name}", file=sys.stderr)
            runs[contender.name].append(measure(contender))
    medians = {
        name: {figure: statistics.median(each[figure] for each in results) for figure in results[0]}
        for name, results in runs.items()
    }
    wanted = node_bench.RATIOS if options.node else RATIOS
    ratios = compare(medians, failover_bench.RATIOS if options.failover else wanted)
    if options.json:
        print(json.dumps({"ratios": ratios, "medians": medians, "runs": runs}))
    else:
        print_table(runs, ratios)


if __name__ == "__main__":
    main()
