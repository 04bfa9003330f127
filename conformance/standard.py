"""Run the official array-api-tests on one device, and print a table of the outcomes.

ARRAY_API_TESTS_DIR is a checkout of github.com/data-apis/array-api-tests with its array-api
submodule. Further arguments go to pytest. The exit status is 1 unless every test passes or is
skipped by the suite itself.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import array_api_frame as xp

OUTCOMES = ("passed", "failed", "skipped")


def environment(device, fusion):
    info = xp.__array_namespace_info__()
    missing = info.dtypes(device="cpu").keys() - info.dtypes(device=device).keys()
    return os.environ | {
        "ARRAY_API_TESTS_MODULE": "array_api_frame",
        "ARRAY_API_TESTS_SKIP_DTYPES": ",".join(sorted(missing)),
        "ARRAY_API_FRAME_DEVICE": device,
        "ARRAY_API_FRAME_FUSION": fusion,
        "OMP_NUM_THREADS": "1",  # The test workers already fill the cores.
    }


def print_table(tests):
    counts = defaultdict(Counter)
    for test in tests:
        outcome = test["outcome"] if test["outcome"] in OUTCOMES else "failed"
        counts[Path(test["nodeid"].split("::")[0]).stem][outcome] += 1
    total = sum(counts.values(), Counter())
    print(f"\n{'':44}" + "".join(f"{outcome:>9}" for outcome in OUTCOMES))
    for name, row in [*sorted(counts.items()), ("total", total)]:
        print(f"{name:44}" + "".join(f"{row[outcome]:9}" for outcome in OUTCOMES))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--fusion", default=os.environ.get("ARRAY_API_FRAME_FUSION", "auto"))
    parser.add_argument("--max-examples", default="200")
    parser.add_argument("--workers", default="auto")
    parser.add_argument("--repair-can-cast", action="store_true", help="see repair_can_cast.py")
    options, for_pytest = parser.parse_known_args()
    suite = Path(os.environ.get("ARRAY_API_TESTS_DIR", "")).expanduser()
    if not (suite / "array_api_tests").is_dir() or not (suite / "array-api" / "src").is_dir():
        sys.exit(
            "Set ARRAY_API_TESTS_DIR to a checkout of data-apis/array-api-tests that has its"
            " array-api submodule; docs/conformance.md names the commits."
        )
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        command = [sys.executable, "-m", "pytest", "array_api_tests", "-q", "-n", options.workers]
        command += ["--max-examples", options.max_examples, "--disable-deadline"]
        command += ["--json-report", f"--json-report-file={report}", "-p", "no:cacheprovider"]
        command += ["--json-report-omit", "collectors", "log", "traceback", "streams", "warnings"]
        variables = environment(options.device, options.fusion)
        variables["HYPOTHESIS_STORAGE_DIRECTORY"] = scratch
        if options.repair_can_cast:
            paths = [str(Path(__file__).resolve().parent), *sys.path[1:]]
            variables["PYTHONPATH"] = os.pathsep.join(paths)
            command += ["-p", "repair_can_cast"]
        status = subprocess.run([*command, *for_pytest], cwd=suite, env=variables).returncode
        if report.exists():
            print_table(json.loads(report.read_text())["tests"])
    sys.exit(status != 0)


if __name__ == "__main__":
    main()
