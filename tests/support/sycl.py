"""What the tests of SYCL share."""

#: The exact requirements of torch 2.11.0+xpu, for the packages that our wheels may require too.
TORCH_2_11_PINS = [
    *(f"intel-{name}==2025.3.2" for name in ("cmplr-lib-rt", "opencl-rt", "openmp", "sycl-rt")),
    *(f"onemkl-sycl-{name}==2025.3.1" for name in ("blas", "dft", "lapack", "rng", "sparse")),
    *("mkl==2025.3.1", "tbb==2022.3.1", "umf==1.0.3"),
]

#: Its answer() is the product of two matrices, after a kernel of its own has filled the second.
GEMM = """
    #include <cstdio>
    #include <oneapi/mkl/blas.hpp>
    #include <sycl/sycl.hpp>
    extern "C" const char* answer() {
      sycl::queue queue{sycl::property::queue::in_order()};
      float *a = sycl::malloc_shared<float>(12, queue), *b = a + 4, *c = a + 8;
      queue.parallel_for(sycl::range<1>(8), [=](sycl::id<1> i) { a[i] = i + 1; });
      const auto plain = oneapi::mkl::transpose::nontrans;
      oneapi::mkl::blas::row_major::gemm(queue, plain, plain, 2, 2, 2, 1.f, a, 2, b, 2, 0.f, c, 2);
      queue.wait();
      static char text[64];
      snprintf(text, sizeof text, "%g %g %g %g", c[0], c[1], c[2], c[3]);
      return text;
    }
"""
