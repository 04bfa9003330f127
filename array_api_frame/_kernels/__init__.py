"""Kernel templates. Each turns a description of work into launches, for CPUs or GPUs."""
