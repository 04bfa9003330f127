"""Compiles CUDA C++ with NVRTC, which needs no GPU."""

from cupy.cuda import nvrtc

# CuPy's own compile step always adds --ftz=true, which would flush subnormals.
_OPTIONS = ("--std=c++17", "--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true")


def identity(architecture: str) -> str:
    return f"NVRTC {nvrtc.getVersion()} sm_{architecture} {_OPTIONS}"


def compile_source(source: str, architecture: str) -> bytes:
    program = nvrtc.createProgram(source, "kernel.cu", (), ())
    try:
        nvrtc.compileProgram(program, (f"--gpu-architecture=sm_{architecture}", *_OPTIONS))
        return bytes(nvrtc.getCUBIN(program))
    except nvrtc.NVRTCError as error:
        raise RuntimeError(f"NVRTC refused a kernel: {nvrtc.getProgramLog(program)}") from error
    finally:
        nvrtc.destroyProgram(program)
