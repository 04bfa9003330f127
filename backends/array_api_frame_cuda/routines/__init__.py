"""CuPy's routines, under the names that the core asks for."""

from array_api_frame_cuda.routines import factorisations, ordering, products, transforms

ROUTINES = factorisations.ROUTINES | ordering.ROUTINES | products.ROUTINES | transforms.ROUTINES
