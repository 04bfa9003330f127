"""The typed language in which every kernel is written once, for all devices."""

from array_api_frame._language.builder import KernelBuilder, Memory, Variable
from array_api_frame._language.program import Kernel, Target
from array_api_frame._language.values import Operand, Value

__all__ = ["Kernel", "KernelBuilder", "Memory", "Operand", "Target", "Value", "Variable"]
