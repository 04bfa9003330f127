"""Prints kernels as WGSL. Nothing here needs the wgpu package."""
