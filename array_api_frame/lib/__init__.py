"""What NumPy keeps under `numpy.lib`, where xarray looks for it."""

from array_api_frame.lib import stride_tricks

__all__ = ["stride_tricks"]
