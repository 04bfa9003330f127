"""NumPy's routines, under the names that the core asks for."""

from array_api_frame_cpu.routines import factorisations, ordering, products, selection, transforms

ROUTINES = (
    factorisations.ROUTINES
    | ordering.ROUTINES
    | products.ROUTINES
    | selection.ROUTINES
    | transforms.ROUTINES
)
