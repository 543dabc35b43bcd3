#include "compute/network/matrix_device.hpp"

#include <vector>

#include "compute/cuda/kernels/matrices.hpp"
#include "compute/cuda/stream_pool.hpp"

namespace frazil {
namespace {

class GpuMatrices : public MatrixDevice {
 public:
  explicit GpuMatrices(std::shared_ptr<cuda::Stream> stream) : stream_(std::move(stream)) {}

  std::byte* allocate_bytes(std::size_t count) override {
    return memory_.emplace_back(stream_->allocate<std::byte>(count)).data().address();
  }
  void upload(std::span<const std::byte> bytes, void* to) override {
    stream_->upload(bytes, cuda::Ptr(static_cast<std::byte*>(to)));
  }
  void download(const float* from, std::span<float> values) override {
    stream_->download(cuda::Ptr(from), values);
  }

  void multiply(const GatheredProduct& p) override {
    using cuda::Ptr;
    using Kernel = cuda::MultiplyGathered;
    // The gradient of a layer's weights has few sums, but very long ones.
    const bool shares_terms = p.terms > p.rows;
    const int rows_each = Kernel::kRows * (shares_terms ? 1 : Kernel::kLanes);
    stream_->launch(Kernel{Ptr(p.left), Ptr(p.row_offsets), Ptr(p.term_offsets), Ptr(p.right), Ptr(p.bias),
                           Ptr(p.out), p.rows, p.terms, p.columns, p.leak, shares_terms},
                    {cuda::divide_up(p.rows, rows_each), cuda::divide_up(p.columns, Kernel::kColumns)});
  }

  void add_up(const GatheredSum& s) override {
    using cuda::Ptr;
    stream_->launch_threads(cuda::AddGathered{Ptr(s.values), Ptr(s.starts), Ptr(s.sources), Ptr(s.gate),
                                              Ptr(s.out), s.rows, s.columns, s.leak},
                            std::size_t(s.rows) * s.columns);
  }

 private:
  std::shared_ptr<cuda::Stream> stream_;
  std::vector<cuda::DeviceArray<std::byte>> memory_;
};

}  // namespace

std::unique_ptr<MatrixDevice> make_matrix_device(Devices& devices) {
  if (auto stream = cuda::borrow_stream(devices)) return std::make_unique<GpuMatrices>(std::move(stream));
  return cpu::make_matrix_device();
}

}  // namespace frazil
