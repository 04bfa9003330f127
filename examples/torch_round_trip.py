"""A PyTorch tensor goes through a fused expression and comes back, with no copy either way.

Run it as `python examples/torch_round_trip.py`. It uses CUDA if both libraries have it.
"""

import torch

import array_api_frame as xp


def main():
    on_cuda = torch.cuda.is_available() and xp.best_device().kind == "cuda"
    tensor = torch.linspace(-4, 4, 1_000_000, device="cuda" if on_cuda else "cpu")

    x = xp.from_dlpack(tensor)
    gelu = 0.5 * x * (1 + xp.tanh(0.7978845608 * (x + 0.044715 * x**3)))
    back = torch.from_dlpack(gelu)
    torch.testing.assert_close(back, torch.nn.functional.gelu(tensor, approximate="tanh"))

    # Both pairs share their memory, so a write on one side shows on the other.
    tensor[0], gelu[0] = 7, 9
    assert float(x[0]) == 7 and float(back[0]) == 9
    print(f"{x.size} values went from '{tensor.device}' to '{x.device}' and back without a copy")


if __name__ == "__main__":
    main()
