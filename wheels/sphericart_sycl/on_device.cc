#include "on_device.h"

#include <memory>
#include <new>

#include "sphericart_sycl.hpp"

template <typename T>
void compute_on_device(std::size_t l_max, const T* xyz, std::size_t samples, T* values, T* gradients) {
  sycl::queue& queue = *sycl_get_queue();
  const auto release = [&queue](T* memory) { sycl::free(memory, queue); };
  const auto allocate = [&](std::size_t count) {
    std::unique_ptr<T, decltype(release)> memory(sycl::malloc_device<T>(count, queue), release);
    if (!memory) throw std::bad_alloc();
    return memory;
  };
  const std::size_t size = samples * (l_max + 1) * (l_max + 1);
  const auto device_xyz = allocate(3 * samples);
  const auto device_values = allocate(size);
  const auto device_gradients = allocate(3 * size);

  queue.copy(xyz, device_xyz.get(), 3 * samples).wait();
  sphericart::sycl::SphericalHarmonics<T> harmonics(l_max);
  harmonics.compute_with_gradients(device_xyz.get(), samples, device_values.get(), device_gradients.get());
  queue.copy(device_values.get(), values, size);
  queue.copy(device_gradients.get(), gradients, 3 * size);
  queue.wait_and_throw();
}

template void compute_on_device(std::size_t, const float*, std::size_t, float*, float*);
template void compute_on_device(std::size_t, const double*, std::size_t, double*, double*);
