"""Runs a NumPy call that the namespace lacks on host arrays, and loses none of its writes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from array_api_frame._base.dtypes import HostArray
from array_api_frame._core.array import Array
from array_api_frame._core.assignment import assign, require_writable
from array_api_frame._core.devices import CPU
from array_api_frame._core.recording import common_runtime
from array_api_frame._core.strictness import check_implicit_transfer
from array_api_frame._core.transfer import host_values
from array_api_frame._core.wrapping import export, runtime_of_array


def _mapped(value: Any, convert: Callable[[Any], Any]) -> Any:
    """Apply a function to whatever is inside nested lists and tuples."""
    if not isinstance(value, list | tuple):
        return convert(value)
    items = [_mapped(each, convert) for each in value]
    if all(new is old for new, old in zip(items, value)):
        return value
    return items if isinstance(value, list) else tuple(items)


def call_on_host(
    function: Callable[..., Any],
    name: str,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    written: Sequence[Any],
) -> Any:
    """Pass NumPy views of CPU arrays and copies of GPU ones.

    The copies of the `written` arrays are sent back afterwards. The others are read-only, so that
    a write that was not foreseen fails.
    """
    targets = {id(each): each for each in written if type(each) is Array}
    hosts: dict[int, HostArray] = {}
    leaves: list[Any] = []
    _mapped([args, list(kwargs.values())], leaves.append)
    common_runtime(leaves, name)  # Two GPUs do not meet on the host either.

    def to_host(value: Any) -> Any:
        if type(value) is not Array:
            return value
        if id(value) not in hosts:
            runtime = runtime_of_array(value)
            if runtime.is_host:
                hosts[id(value)] = export(value)
            else:
                check_implicit_transfer(name, runtime, CPU)
                hosts[id(value)] = host_values(value)
                hosts[id(value)].flags.writeable = id(value) in targets
        return hosts[id(value)]

    for target in targets.values():
        require_writable(target)
    result = function(
        *_mapped(args, to_host), **{key: _mapped(value, to_host) for key, value in kwargs.items()}
    )
    if not targets:
        return result
    for key, target in targets.items():
        if not runtime_of_array(target).is_host:
            assign(target, hosts[key], name)
    originals = {id(hosts[key]): target for key, target in targets.items()}
    return _mapped(result, lambda value: originals.get(id(value), value))
