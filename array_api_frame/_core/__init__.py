"""The engine: arrays, the pending graph, fusion, and the devices that run it."""
