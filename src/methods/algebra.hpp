// Small dense matrices. Eigen does the work, in one file, because it is slow to compile.
#pragma once

#include <span>
#include <vector>

#include "core/checkpoint.hpp"

namespace frazil {

class Matrix {
 public:
  Matrix() = default;
  /// Of zeros.
  Matrix(int rows, int columns) : rows_(rows), columns_(columns), values_(std::size_t(rows) * columns) {}

  int rows() const { return rows_; }
  int columns() const { return columns_; }
  double& operator()(int row, int column = 0) { return values_[std::size_t(row) * columns_ + column]; }
  double operator()(int row, int column = 0) const { return values_[std::size_t(row) * columns_ + column]; }
  std::span<double> row(int index) {
    return std::span(values_).subspan(std::size_t(index) * columns_, columns_);
  }
  std::span<const double> row(int index) const {
    return std::span(values_).subspan(std::size_t(index) * columns_, columns_);
  }
  double* data() { return values_.data(); }
  const double* data() const { return values_.data(); }

  /// Adds factor·other.
  Matrix& add(const Matrix& other, double factor = 1);

  void transfer(Archive& archive) { archive(rows_, columns_, values_); }

 private:
  int rows_ = 0, columns_ = 0;
  std::vector<double> values_;
};

Matrix operator*(const Matrix& a, const Matrix& b);
Matrix transposed(const Matrix& m);

/// m = vectors·diag(values)·vectorsᵀ, with the values falling.
struct Eigensystem {
  std::vector<double> values;
  Matrix vectors;
};

/// Of a symmetric matrix.
Eigensystem eigensystem(const Matrix& m);

/// The inverse of a symmetric matrix that is positive but for directions that it knows nothing of. Those get
/// 0. Its rows may be in any units.
Matrix pseudo_inverse(const Matrix& m);

/// Much quicker, for a small matrix that is positive definite.
Matrix positive_inverse(Matrix m);

Matrix diagonal_matrix(std::span<const double> values);

}  // namespace frazil
