"""Run the array API tests in SciPy's and scikit-learn's wheels on one device, and print a table.

Further arguments go to pytest. The exit status is 1 if a test fails that known_failures.toml does
not list. Listed failures still count as failed in the table.
"""

import importlib
import os
import re
import sys
import time
import tomllib
from collections import Counter
from pathlib import Path

import pytest
from harness import HERE, option_parser, print_table, run_pytest

import array_api_frame as xp

CLIENTS = ("scipy", "sklearn")
VARIABLES = {"SCIPY_ARRAY_API": "1", "SKLEARN_SKIP_NETWORK_TESTS": "1"}
# An xfail is the client's own verdict on a test, whatever the namespace.
COUNTED_AS = {"xfailed": "skipped", "xpassed": "passed", "error": "failed"}


def folder_of(client):
    return Path(importlib.import_module(client).__file__).parent


def folders_to_test(client, modules):
    root = folder_of(client)
    return [root / name for name in modules if (root / name).is_dir()] if modules else [root]


def known_failures(client, options):
    """Return the listed causes that apply to this run, each with a pattern for its tests."""
    device = xp.Device(options.device)
    circumstances = {device.kind, "cpu" if device == "cpu" else "gpu"}
    if device != "cpu" or options.fusion == "always":
        circumstances.add("generated kernels")
    info = xp.__array_namespace_info__()
    circumstances.add(f"default {info.default_dtypes(device=device)['integral']}")
    if "float64" not in info.dtypes(device=device):
        circumstances.add("no float64")
    groups = tomllib.loads((HERE / "known_failures.toml").read_text(encoding="utf-8"))
    return {
        " ".join(group["cause"].split()): re.compile("|".join(map(as_regex, group["tests"])))
        for group in groups.get(client, [])
        if "only" not in group or group["only"] in circumstances
    }


def as_regex(pattern):
    """A pattern names the end of a node id, with or without the parameters; `*` is any text."""
    return "(/|::)" + ".*".join(map(re.escape, pattern.split("*"))) + r"(\[.*)?$"


def explain_failures(outcomes, known):
    """Print the failures by cause, and return whether each has one."""
    causes, unlisted = Counter(), []
    for test in sorted(test for test, outcome in outcomes.items() if outcome == "failed"):
        cause = next((cause for cause, tests in known.items() if tests.search(test)), None)
        if cause:
            causes[cause] += 1
        else:
            unlisted.append(test)
    print(f"\n{causes.total()} listed failures, {len(unlisted)} not listed")
    for cause, count in causes.most_common():
        print(f"{count:6}  {cause}")
    for test in unlisted:
        print(f"NOT LISTED  {test}")
    return not unlisted


def run_client(client, folders, options, for_pytest):
    root = folder_of(client)
    arguments = [*map(str, folders), "-p", f"point_{client}", "-m", "not slow", "--tb=native"]
    # The empty configuration keeps out that of any project that the environment lies in.
    arguments += ["-c", os.devnull, f"--rootdir={root.parent}", f"--confcutdir={root}"]
    arguments += [f"--ignore={root / 'datasets'}", "--disable-warnings"]  # It downloads data.
    start = time.monotonic()
    status, outcomes = run_pytest(options, arguments + for_pytest, VARIABLES)
    outcomes = {test: COUNTED_AS.get(outcome, outcome) for test, outcome in outcomes.items()}
    print(
        f"\n{client} {importlib.import_module(client).__version__} on {options.device},"
        f" fusion {options.fusion}, in {time.monotonic() - start:.0f} s"
    )
    print_table(outcomes, lambda path: "/".join(path.parts[:2]))
    all_listed = explain_failures(outcomes, known_failures(client, options))
    return all_listed and status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--client", choices=CLIENTS, help="default: both")
    parser.add_argument("--modules", nargs="+", default=[], help="subpackages, such as stats")
    options, for_pytest = parser.parse_known_args()
    try:
        xp.empty(0, device=options.device)
    except (ValueError, xp.DeviceUnavailableError) as error:
        parser.error(str(error))
    clients = [options.client] if options.client else CLIENTS
    for name in options.modules:
        if not any(folders_to_test(client, [name]) for client in clients):
            parser.error(f"there is no module {name!r} in {' or '.join(clients)}")
    verdicts = [
        run_client(client, folders, options, for_pytest)
        for client in clients
        if (folders := folders_to_test(client, options.modules))
    ]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
