"""Whole-array algorithms. Each uses the vendor's routine, or else a portable one."""
