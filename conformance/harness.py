"""What the runners share: their options, one run of pytest, and the table of its outcomes."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent
OUTCOMES = ("passed", "failed", "skipped")


def option_parser(description):
    # An abbreviation of one of our options could swallow one of pytest's.
    parser = argparse.ArgumentParser(description=description, allow_abbrev=False)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--fusion", default=os.environ.get("ARRAY_API_FRAME_FUSION", "auto"))
    parser.add_argument("--workers", default="auto")
    return parser


def run_pytest(options, arguments, variables, folder=None):
    """Return pytest's exit status, and the outcome of each test by its node id.

    The modules beside this one can be named as plugins. Without `folder`, the tests run in an empty
    one. A file that could not be collected counts as one failed test.
    """
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        command = [sys.executable, "-m", "pytest", "-q", "-n", options.workers]
        command += ["--json-report-omit", "keywords", "log", "traceback", "streams", "warnings"]
        command += ["--json-report", f"--json-report-file={report}", "-o", f"cache_dir={scratch}"]
        inherited = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        environment = os.environ | {
            "ARRAY_API_FRAME_DEVICE": options.device,
            "ARRAY_API_FRAME_FUSION": options.fusion,
            "HYPOTHESIS_STORAGE_DIRECTORY": scratch,
            "OMP_NUM_THREADS": "1",  # The test workers already fill the cores.
            "PYTHONPATH": os.pathsep.join([str(HERE), *map(os.path.abspath, inherited)]),
        }
        run = subprocess.run(
            command + arguments, cwd=folder or scratch, env=environment | variables
        )
        results = json.loads(report.read_text()) if report.exists() else {}
    broken = [each for each in results.get("collectors", []) if each["outcome"] == "failed"]
    tests = [*broken, *results.get("tests", [])]
    return run.returncode, {test["nodeid"]: test["outcome"] for test in tests}


def print_table(outcomes, group_of):
    """Count the outcomes of each group. The rate is of the tests that were not skipped."""
    counts = defaultdict(Counter)
    for test, outcome in outcomes.items():
        counts[group_of(Path(test.split("::")[0]))][
            outcome if outcome in OUTCOMES else "failed"
        ] += 1
    total = sum(counts.values(), Counter())
    print(f"\n{'':44}" + "".join(f"{heading:>9}" for heading in (*OUTCOMES, "rate")))
    for name, row in [*sorted(counts.items()), ("total", total)]:
        ran = row["passed"] + row["failed"]
        # Rounded down, so that only a clean run shows 100%.
        rate = f"{row['passed'] * 10_000 // ran / 100:.2f}%" if ran else "-"
        print(f"{name:44}" + "".join(f"{row[outcome]:9}" for outcome in OUTCOMES) + f"{rate:>9}")
