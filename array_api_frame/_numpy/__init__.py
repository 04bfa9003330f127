"""NumPy's methods, ufuncs and functions, expressed through the namespace."""
