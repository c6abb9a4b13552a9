"""Races boxscore against the installed peers, and prints a table. Exits with 1 on a shortfall."""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.rows import REFERENCES, ROWS
from benchmarks.workloads import CACHE

LONG_SECONDS = 4  # a contestant this slow runs three times at most
HOPELESS = 2.5  # a peer this many times slower than another runs once


def trial(key, name, path):
    command = [sys.executable, "-m", "benchmarks.trial", key, name, str(path)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        return json.loads(done.stdout.splitlines()[-1])
    if is_ours(name):
        sys.exit(done.stderr)
    print(f"{key}: {name} does not run: {done.stderr.strip().splitlines()[-1:]}", file=sys.stderr)
    return None


def is_ours(name):
    return name.startswith("boxscore")


def race(key, options):
    """The median seconds and megabytes of each contestant that gives boxscore's answer."""
    row = ROWS[key]
    path, trials = row.prepare(options.cache), {}
    names = [
        n
        for n in row.contestants
        if options.references or n not in REFERENCES or len(row.contestants) == 2
    ]
    for number in range(options.runs):
        for name in names if not options.alone else filter(is_ours, names):
            trials.setdefault(name, []).append(trial(key, name, path))
        expected = next(iter(trials.values()))[0]["answer"]
        for name, (first, *_) in list(trials.items()):
            agrees = first and np.allclose(first["answer"], expected, rtol=0, atol=row.tolerance)
            if first and not agrees:
                print(f"{key}: {name} answers {first['answer']}, not {expected}", file=sys.stderr)
            if not agrees and is_ours(name):
                sys.exit(1)
            if not agrees:
                del trials[name]
        seconds = {name: own[0]["seconds"] for name, own in trials.items()}
        best = min((s for name, s in seconds.items() if not is_ours(name)), default=np.inf)
        names = [
            n
            for n, s in seconds.items()
            if s < HOPELESS * best and (number < 2 or s < LONG_SECONDS)
        ]
    return {
        name: {unit: statistics.median(t[unit] for t in own) for unit in ("seconds", "megabytes")}
        for name, own in trials.items()
    }


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def ratios(figures):
    peers = [own["seconds"] for name, own in figures.items() if not is_ours(name)]
    return {
        name: min(peers) / own["seconds"]
        for name, own in figures.items()
        if peers and is_ours(name)
    }


def line(key, figures):
    ours = [own for name, own in figures.items() if is_ours(name)]
    peers = {name: own for name, own in figures.items() if not is_ours(name)}
    fastest = min(peers, key=lambda name: peers[name]["seconds"], default=None)
    cells = [
        ROWS[key].title,
        " / ".join(duration(own["seconds"]) for own in ours),
        f"{duration(peers[fastest]['seconds'])} ({fastest})" if peers else "none",
        " / ".join(f"{ratio:.1f}x" for ratio in ratios(figures).values()),
        f"{ROWS[key].required:g}x" if peers else "",
        " / ".join(f"{own['megabytes']:.0f}" for own in ours),
        f"{min(own['megabytes'] for own in peers.values()):.0f}" if peers else "",
    ]
    return f"| {' | '.join(cells)} |"


def chart(results, path):
    """Leaves out the rows that only check that no peer is faster."""
    from matplotlib.figure import Figure

    bars = {
        ROWS[key].title: next(iter(found.values()))
        for key, figures in results.items()
        if ROWS[key].required > 1 and (found := ratios(figures))
    }
    if not bars:
        return
    figure = Figure(figsize=(7.5, 0.9 + 0.24 * len(bars)), layout="constrained")
    ax = figure.subplots()
    drawn = ax.barh(list(bars), np.array(list(bars.values())) - 1, left=1, color="#2a6fb0")
    ax.bar_label(drawn, [f"{ratio:.1f}x" for ratio in bars.values()], padding=3)
    ax.set(
        xscale="log",
        xlim=(1, 2 * max(bars.values())),
        ylim=(len(bars) - 0.4, -0.6),
        xlabel="times as fast as the fastest peer",
    )
    ax.xaxis.set_major_formatter("{x:g}x")
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"by default all of: {' '.join(ROWS)}")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--cache", type=Path, default=CACHE)
    parser.add_argument(
        "--references", action="store_true", help=f"also run {', '.join(REFERENCES)}"
    )
    parser.add_argument("--alone", action="store_true", help="run no peer")
    parser.add_argument("--chart", type=Path, default=Path("benchmarks.png"))
    parser.add_argument("--json", type=Path, help="where to write every contestant's figures")
    options = parser.parse_args()
    print(
        "| Work | boxscore | Fastest peer | Ratio | Required | MB | Leanest peer, MB "
        "|\n|---|--:|--:|--:|--:|--:|--:|"
    )
    results = {}
    for key in options.rows or ROWS:
        results[key] = race(key, options)
        print(line(key, results[key]), flush=True)
    if options.json:
        options.json.write_text(json.dumps(results, indent=1))
    chart(results, options.chart)
    return any(
        ratio < ROWS[key].required
        for key, figures in results.items()
        for ratio in ratios(figures).values()
    )


sys.exit(main())
