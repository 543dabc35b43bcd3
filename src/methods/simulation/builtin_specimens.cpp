#include "methods/simulation/builtin_specimens.hpp"

#include <algorithm>

#include "core/random.hpp"

namespace frazil {
namespace {

struct Lobe {
  Vec3 centre;  ///< Å
  double radius = 0;
};

constexpr double kRise = 1.5, kTwist = radians(100);  // of an α-helix, per residue
constexpr double kHelixSpacing = 8.5;                 // Å between axes, at the least

struct Helix {
  Vec3 centre;
  Mat3 frame;  ///< its third row is the axis
  int residues = 0;

  Vec3 place(double residue, double radius, double angle) const {
    const double along = kRise * (residue - (residues - 1) / 2.0), turn = residue * kTwist + angle;
    return centre + transposed_times(frame, {radius * std::cos(turn), radius * std::sin(turn), along});
  }

  /// Every third residue's point on the axis, and the last.
  std::vector<Vec3> axis() const {
    std::vector<Vec3> points;
    for (int i = 0; i < residues + 2; i += 3) points.push_back(place(std::min(i, residues - 1), 0, 0));
    return points;
  }
};

/// The backbone, and side chains of random length that point outwards and back along the helix.
void add_atoms(const Helix& helix, Random& random, std::vector<Atom>& atoms) {
  for (int residue = 0; residue < helix.residues; ++residue) {
    atoms.push_back({helix.place(residue - 0.6, 1.6, radians(33)), 7});
    atoms.push_back({helix.place(residue, 2.3, 0), 6});
    atoms.push_back({helix.place(residue + 0.7, 1.7, radians(-43)), 6});
    atoms.push_back({helix.place(residue + 1.5, 1.9, radians(-127)), 8});
    const auto side_atoms = static_cast<int>(1 + random.below(8));
    for (int i = 0; i < side_atoms; ++i) {
      const double back = 0.5 + 0.2 * i, swing = random.uniform(-0.4, 0.4);
      atoms.push_back({helix.place(residue - back, 3.3 + 0.45 * i, back * kTwist + swing), 6});
    }
  }
}

bool clashes(const std::vector<Vec3>& axis, std::span<const Vec3> taken) {
  return std::ranges::any_of(taken, [&](Vec3 other) {
    return std::ranges::any_of(
        axis, [&](Vec3 point) { return dot(point - other, point - other) < square(kHelixSpacing); });
  });
}

/// Drops helices into the lobes at random, long ones first, keeping those that touch no other or copy of one.
Specimen pack(const std::vector<Lobe>& lobes, const Symmetry& symmetry) {
  constexpr int kAttempts = 20000, kLongest = 22, kShortest = 4;
  const auto in_a_lobe = [&](Vec3 point, double margin) {
    return std::ranges::any_of(
        lobes, [&](const Lobe& lobe) { return norm(point - lobe.centre) < lobe.radius + margin; });
  };
  Random random({lobes.size()});
  std::vector<Vec3> taken;
  std::vector<Atom> subunit;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const Lobe& lobe = lobes[random.below(lobes.size())];
    const double depth = lobe.radius * std::cbrt(random.uniform());
    const Helix helix{lobe.centre + depth * random.rotation().rows[2], random.rotation(),
                      kLongest - (kLongest - kShortest + 1) * attempt / kAttempts};
    const std::vector<Vec3> axis = helix.axis();
    if (!in_a_lobe(axis.front(), 0) || !in_a_lobe(axis.back(), 0) || clashes(axis, taken)) continue;
    std::vector<Vec3> copies;
    for (const Mat3& operation : std::span(symmetry.operators()).subspan(1)) {
      for (const Vec3 point : axis) {
        if (in_a_lobe(operation * point, kHelixSpacing)) copies.push_back(operation * point);
      }
    }
    if (clashes(axis, copies)) continue;
    taken.insert(taken.end(), axis.begin(), axis.end());
    taken.insert(taken.end(), copies.begin(), copies.end());
    add_atoms(helix, random, subunit);
  }
  std::vector<Atom> atoms;
  for (const Mat3& operation : symmetry.operators()) {
    for (const Atom& atom : subunit) atoms.push_back({operation * atom.position, atom.atomic_number});
  }
  return specimen_from_atoms(atoms);
}

/// The shortest offset from the centre, among many directions, whose copies are all `spacing` Å from it.
Vec3 subunit_offset(const Symmetry& symmetry, double spacing) {
  constexpr int kDirections = 200;
  Random random({0});
  Vec3 best;
  double widest_gap = 0;
  for (int trial = 0; trial < kDirections; ++trial) {
    const Vec3 direction = random.rotation().rows[2];
    double gap = 2;
    for (const Mat3& operation : std::span(symmetry.operators()).subspan(1)) {
      gap = std::min(gap, norm(operation * direction - direction));
    }
    if (gap > widest_gap) {
      widest_gap = gap;
      best = (spacing / gap) * direction;
    }
  }
  return best;
}

std::vector<Lobe> moved(std::vector<Lobe> lobes, double scale, Vec3 offset) {
  for (Lobe& lobe : lobes) lobe = {scale * lobe.centre + offset, scale * lobe.radius};
  return lobes;
}

}  // namespace

Specimen builtin_specimen(const Symmetry& symmetry) {
  const std::vector<Lobe> lobes = {
      {{-6, -4, -4}, 33}, {{34, 6, -10}, 23}, {{-22, 35, 6}, 21}, {{-8, -28, 32}, 18}, {{36, 28, 16}, 14}};
  constexpr double kSubunitWidth = 80, kSmallestScale = 0.5;
  const double scale = std::max(kSmallestScale, 1 / std::cbrt(symmetry.order()));
  const Vec3 offset = symmetry.order() == 1 ? Vec3{} : subunit_offset(symmetry, scale * kSubunitWidth);
  return pack(moved(lobes, scale, offset), symmetry);
}

Specimen contaminant_specimen(double diameter) {
  const std::vector<Lobe> lobes = {{{-28, -8, 0}, 20}, {{0, 8, 0}, 22}, {{30, -6, 0}, 17}};  // 100 Å long
  return pack(moved(lobes, std::clamp(diameter, 60.0, 250.0) / 100, {}), {});
}

}  // namespace frazil
