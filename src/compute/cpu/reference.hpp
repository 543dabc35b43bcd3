#pragma once

#include "compute/backend.hpp"

namespace frazil::cpu {

class CpuReference final : public Reference {
 public:
  CpuReference(const Volume& map, const FourierGrid& grid);

  static const CpuReference& at(References references, int index) {
    return static_cast<const CpuReference&>(*references[index]);
  }

  const FourierGrid& grid() const { return grid_; }
  /// The voxel of zero frequency.
  const Complex* origin() const { return origin_; }

 private:
  FourierGrid grid_;
  Array<Complex> voxels_;
  const Complex* origin_;
};

}  // namespace frazil::cpu
