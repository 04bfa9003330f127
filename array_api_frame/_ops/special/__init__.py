"""SciPy's special functions in the kernel language. `table` holds their records."""
