"""What NumPy has beyond the array API standard: its everyday functions and methods, made of ops.

Each has NumPy's signature, less the rare parameters, and gives NumPy's result. Only ``dispatch``
imports NumPy, once NumPy has called it.
"""
