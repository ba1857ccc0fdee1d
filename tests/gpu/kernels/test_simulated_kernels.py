"""A simulated card must notice what would be wrong on a real one."""

import pytest

from tests.gpu.test_processes import run

# A fault is for good, so each kernel has a process of its own.
LAUNCH = """
    from ctypes import CDLL, byref, c_char_p, c_size_t, c_void_p, create_string_buffer, pointer
    x = sampan.zeros([64], "int32").cuda()
    nvrtc, driver = CDLL("libnvrtc.so.13"), CDLL("libcuda.so.1")
    source = b'''namespace sampan::cuda::device {
        struct Call { int* x; };
        extern "C" __global__ void __launch_bounds__(kThreads) k(const __grid_constant__ Call call) {
          int* x = call.x; const int i = threadIdx.x; BODY }}'''
    program, module, kernel, size = c_void_p(), c_void_p(), c_void_p(), c_size_t()
    nvrtc.nvrtcCreateProgram(byref(program), source, None, 0, None, None)
    assert nvrtc.nvrtcCompileProgram(program, 1, byref(c_char_p(b"--gpu-architecture=sm_90"))) == 0
    nvrtc.nvrtcGetCUBINSize(program, byref(size))
    nvrtc.nvrtcGetCUBIN(program, image := create_string_buffer(size.value))
    assert driver.cuModuleLoadData(byref(module), image) == driver.cuModuleGetFunction(byref(kernel), module, b"k") == 0
    driver.cuLaunchKernel(kernel, 2, 1, 1, 64, 1, 1, 0, None, byref(pointer(c_void_p(x.data_ptr()))), None)
    assert x.tolist() == list(range(63, -1, -1)), "wrong values"
"""
REVERSE = "__shared__ int s[64]; s[i] = i; {} x[i] = s[63 - i];"
MISTAKES = {
    "a read of what another thread writes": "__shared__ int s; if (i == 31) s = 1; else x[i] = s;",
    "a write of what another thread reads": "const int seen = x[0]; if (i == 0) x[0] = seen + 1;",
    "two threads write different values": "x[0] = i;",
    "shared memory that the block has not written": "__shared__ int s[64]; if (blockIdx.x) s[i] = i; else x[i] = s[i];",
    "a barrier that not all of a block come to": "if (i > 0) __syncthreads();",
    "a shuffle that not all of a warp come to": "if (i != 40) __shfl_xor_sync(~0U, i, 1);",
    "an access outside the card's allocations": "x[i + (1LL << 30)] = 0;",
    "a misaligned access": "__stwb(reinterpret_cast<uint4*>(x + 1), uint4{});",
}


def test_a_sound_kernel_passes(counted):
    run(LAUNCH.replace("BODY", REVERSE.format("__syncthreads();")))


def test_a_barrier_does_not_order_blocks(counted):
    with pytest.raises(AssertionError, match="a read of what another thread writes"):
        run(LAUNCH.replace("BODY", "int& own = x[i]; own += 1; __syncthreads();"))


@pytest.mark.parametrize("complaint", MISTAKES)
def test_a_mistake_is_found(counted, complaint):
    with pytest.raises(AssertionError, match=f"{complaint}, in k"):
        run(LAUNCH.replace("BODY", MISTAKES[complaint]))
