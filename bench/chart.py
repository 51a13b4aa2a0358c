#!/usr/bin/env python3
"""Print j2k-bench's JSON as a Markdown table and, with --svg, draw it as a chart (which needs matplotlib)."""

import argparse
import json
from pathlib import Path
from typing import Any

Row = dict[str, Any]

COLUMNS = ("Gsample/s", "Spread", "One batch", "Peer", "Ratio", "Latency, ms", "Peer's, ms", "Bus", "Cores", "Verified")


def ratio(row: Row) -> float | None:
    ours, theirs = row["gsamples_per_s"], row["peer_gsamples_per_s"]
    return float(ours / theirs) if ours and theirs else None


def figure(value: float | None, unit: str = "") -> str:
    """Three significant digits, or two below 1."""
    if value is None:
        return "-"
    decimals = 0 if value >= 100 else 1 if value >= 10 else 2
    return f"{value:.{decimals}f}{unit}"


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.0%}"


def label(row: Row) -> str:
    return str(row["workload"] if row["operation"] == "decode" else f"{row['workload']} ({row['operation']})")


def table(rows: list[Row]) -> str:
    lines = [["Workload", *COLUMNS], ["---", *["--:"] * len(COLUMNS)]]
    lines += [
        [
            f"`{label(row)}`",
            figure(row["gsamples_per_s"]),
            percent(row["spread"]),
            figure(row["single_batch_gsamples_per_s"]),
            figure(row["peer_gsamples_per_s"]),
            figure(ratio(row), "x"),
            figure(row["latency_ms"]),
            figure(row["peer_latency_ms"]),
            percent(row["bus_share"]),
            figure(row["host_cores"]),
            "yes" if row["verified"] else "no",
        ]
        for row in rows
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def draw(results: dict[str, Any], path: Path) -> None:
    """One pair of bars for each workload; variants stay in the table."""
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "j2k", "font.size": 9})
    rows = [row for row in results["rows"] if "/" not in row["workload"]]
    chart = Figure(figsize=(8, 1 + 0.42 * len(rows)), layout="constrained")
    axes = chart.subplots()

    ours = axes.barh([y - 0.2 for y in range(len(rows))], [row["gsamples_per_s"] or 0 for row in rows], 0.4)
    ours.set_label("j2k")
    gains = [f"  ({figure(ratio(row), 'x')})" if ratio(row) else "" for row in rows]
    axes.bar_label(ours, [figure(r["gsamples_per_s"]) + gain for r, gain in zip(rows, gains, strict=True)], padding=3)
    if results["peer"]:
        rates = [row["peer_gsamples_per_s"] for row in rows]
        theirs = axes.barh([y + 0.2 for y in range(len(rows))], [rate or 0 for rate in rates], 0.4, color="#aaaaaa")
        theirs.set_label(results["peer"])
        axes.bar_label(theirs, [figure(rate) for rate in rates], padding=3)

    axes.set_yticks(range(len(rows)), [label(row) for row in rows])
    axes.invert_yaxis()
    axes.margins(x=0.15, y=0.01)
    axes.set_xlabel(f"Gsample/s on {results['device']}")
    axes.spines[["top", "right"]].set_visible(False)
    chart.legend(loc="outside upper center", ncols=2, frameon=False)
    chart.savefig(path, format="svg", metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="from j2k-bench --json")
    parser.add_argument("--svg", type=Path, help="where to write the chart")
    args = parser.parse_args()
    try:
        results = json.loads(args.results.read_bytes())
        print(table(results["rows"]))
        if args.svg:
            draw(results, args.svg)
    except (OSError, ImportError) as error:
        parser.exit(1, f"{parser.prog}: {error}\n")
    except (ValueError, KeyError, TypeError) as error:
        parser.exit(1, f"{parser.prog}: {args.results} is not from j2k-bench: {error!r}\n")


if __name__ == "__main__":
    main()
