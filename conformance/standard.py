"""Run the official array-api-tests on one device, and print a table of the outcomes.

ARRAY_API_TESTS_DIR is a checkout of github.com/data-apis/array-api-tests with its array-api
submodule. Further arguments go to pytest. The exit status is 1 unless every test passes or is
skipped by the suite itself.
"""

import os
import sys
from pathlib import Path

from harness import option_parser, print_table, run_pytest

import array_api_frame as xp


def suite_variables(device):
    info = xp.__array_namespace_info__()
    missing = info.dtypes(device="cpu").keys() - info.dtypes(device=device).keys()
    return {
        "ARRAY_API_TESTS_MODULE": "array_api_frame",
        "ARRAY_API_TESTS_SKIP_DTYPES": ",".join(sorted(missing)),
    }


def main():
    parser = option_parser(__doc__)
    parser.add_argument("--max-examples", default="200")
    parser.add_argument("--repair-can-cast", action="store_true", help="see repair_can_cast.py")
    options, for_pytest = parser.parse_known_args()
    suite = Path(os.environ.get("ARRAY_API_TESTS_DIR", "")).expanduser()
    if not (suite / "array_api_tests").is_dir() or not (suite / "array-api" / "src").is_dir():
        sys.exit(
            "Set ARRAY_API_TESTS_DIR to a checkout of data-apis/array-api-tests that has its"
            " array-api submodule; docs/conformance.md names the commits."
        )
    arguments = ["array_api_tests", "--max-examples", options.max_examples, "--disable-deadline"]
    if options.repair_can_cast:
        arguments += ["-p", "repair_can_cast"]
    variables = suite_variables(options.device)
    status, outcomes = run_pytest(options, arguments + for_pytest, variables, suite)
    print_table(outcomes, lambda path: path.stem)
    sys.exit(status != 0)


if __name__ == "__main__":
    main()
