#include "methods/algebra.hpp"

#include <Eigen/Eigenvalues>
#include <cmath>
#include <utility>

#include "core/error.hpp"

namespace frazil {
namespace {

/// Eigen stores by columns, so it sees the transpose.
Eigen::Map<const Eigen::MatrixXd> flipped(const Matrix& m) {
  return {m.data(), m.columns(), m.rows()};
}

}  // namespace

Matrix& Matrix::add(const Matrix& other, double factor) {
  require(rows_ == other.rows_ && columns_ == other.columns_, "matrices of one shape");
  for (std::size_t i = 0; i < values_.size(); ++i) values_[i] += factor * other.values_[i];
  return *this;
}

Matrix operator*(const Matrix& a, const Matrix& b) {
  require(a.columns() == b.rows(), "matrices that fit");
  Matrix product(a.rows(), b.columns());
  Eigen::Map<Eigen::MatrixXd>(product.data(), b.columns(), a.rows()).noalias() = flipped(b) * flipped(a);
  return product;
}

Matrix transposed(const Matrix& m) {
  Matrix result(m.columns(), m.rows());
  for (int i = 0; i < m.rows(); ++i) {
    for (int j = 0; j < m.columns(); ++j) result(j, i) = m(i, j);
  }
  return result;
}

Eigensystem eigensystem(const Matrix& m) {
  const int size = m.rows();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(flipped(m));
  Eigensystem result{std::vector<double>(size), Matrix(size, size)};
  for (int j = 0; j < size; ++j) {
    result.values[j] = solver.eigenvalues()[size - 1 - j];
    for (int i = 0; i < size; ++i) result.vectors(i, j) = solver.eigenvectors()(i, size - 1 - j);
  }
  return result;
}

Matrix pseudo_inverse(const Matrix& m) {
  constexpr double kLeast = 1e-10;
  const int size = m.rows();
  Matrix units(size, size), inverse_values(size, size);
  for (int i = 0; i < size; ++i) units(i, i) = m(i, i) > 0 ? 1 / std::sqrt(m(i, i)) : 0;
  const auto [values, vectors] = eigensystem(units * m * units);
  for (int i = 0; i < size; ++i) inverse_values(i, i) = values[i] > kLeast ? 1 / values[i] : 0;
  const Matrix axes = units * vectors;
  return axes * inverse_values * transposed(axes);
}

// Gauss-Jordan elimination in place, which needs no pivoting here.
Matrix positive_inverse(Matrix m) {
  for (int pivot = 0; pivot < m.rows(); ++pivot) {
    const double reciprocal = 1 / std::exchange(m(pivot, pivot), 1);
    for (double& value : m.row(pivot)) value *= reciprocal;
    for (int i = 0; i < m.rows(); ++i) {
      if (i == pivot) continue;
      const double factor = std::exchange(m(i, pivot), 0);
      for (int j = 0; j < m.rows(); ++j) m(i, j) -= factor * m(pivot, j);
    }
  }
  return m;
}

Matrix diagonal_matrix(std::span<const double> values) {
  const auto size = static_cast<int>(values.size());
  Matrix m(size, size);
  for (int i = 0; i < size; ++i) m(i, i) = values[i];
  return m;
}

}  // namespace frazil
