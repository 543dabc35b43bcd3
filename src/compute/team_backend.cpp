#include "compute/team_backend.hpp"

#include <algorithm>
#include <future>
#include <utility>

#include "core/error.hpp"

namespace frazil {
namespace {

/// Calls work(member) for each on a thread of its own, since they mostly wait. Rethrows once all have ended.
void together(std::size_t members, const std::function<void(std::size_t)>& work) {
  std::vector<std::future<void>> others;
  for (std::size_t member = 1; member < members; ++member) {
    others.push_back(std::async(std::launch::async, work, member));
  }
  work(0);
  for (std::future<void>& other : others) other.get();
}

/// An object of each member's.
template <class T>
struct Copies : T {
  std::vector<std::unique_ptr<T>> parts;
};

std::vector<const Reference*> references_of(References references, std::size_t member) {
  std::vector<const Reference*> own;
  for (const Reference* reference : references) {
    own.push_back(static_cast<const Copies<Reference>*>(reference)->parts[member].get());
  }
  return own;
}

/// Image i is image i / members of member i % members.
struct TeamBatch final : Copies<ImageBatch> {
  std::vector<float> shell_power(int image) const override {
    const int members = static_cast<int>(parts.size());
    return parts[image % members]->shell_power(image / members);
  }

  const Array<float>& values() const override {
    if (!gathered_.empty()) return gathered_;
    Shape shape = parts[0]->values().shape();
    shape.nz = 0;
    for (const auto& part : parts) shape.nz += part->values().shape().nz;
    gathered_ = Array<float>(shape);
    const int members = static_cast<int>(parts.size());
    for (int image = 0; image < shape.nz; ++image)
      std::ranges::copy(parts[image % members]->values().section(image / members), gathered_.row(0, image));
    return gathered_;
  }

 private:
  mutable Array<float> gathered_;
};

const ImageBatch& batch_of(const ImageBatch& batch, std::size_t member) {
  return *static_cast<const TeamBatch&>(batch).parts[member];
}

/// Those of some requests or placements whose images one member has, as it numbers them.
template <class Item>
struct Share {
  Share(std::span<const Item> all, std::size_t member, std::size_t members) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (all[i].image % members != member) continue;
      places.push_back(i);
      items.push_back(all[i]);
      items.back().image /= static_cast<int>(members);
    }
  }

  std::vector<Item> items;
  std::vector<std::size_t> places;  ///< among all
};

/// Takes the first bytes that it is shown, and gives them to the next.
class Courier final : public Archive {
 public:
  void transfer_bytes(std::span<std::byte> bytes) override {
    if (held_.empty()) {
      held_.assign(bytes.begin(), bytes.end());
    } else {
      require(bytes.size() == held_.size(), "sums of one size");
      std::ranges::copy(held_, bytes.begin());
    }
  }

 private:
  std::vector<std::byte> held_;
};

using Members = std::shared_ptr<const std::vector<std::unique_ptr<Backend>>>;

class TeamAccumulator final : public Accumulator {
 public:
  TeamAccumulator(Members members, const FourierGrid& grid)
      : members_(std::move(members)), grid_(grid), parts_(members_->size()) {}

  void transfer(Archive& archive) override { whole().transfer(archive); }
  void add(const Accumulator& other) override {
    whole().add(static_cast<const TeamAccumulator&>(other).whole());
  }
  void share_below(Accumulator& other, double frequency) override {
    whole().share_below(static_cast<TeamAccumulator&>(other).whole(), frequency);
  }
  void complete(const Symmetry& symmetry) override { whole().complete(symmetry); }
  std::vector<double> shell_weights() const override { return whole().shell_weights(); }
  Volume solve(std::span<const double> damping) const override { return whole().solve(damping); }

  Accumulator& part(std::size_t member) const {
    if (!parts_[member]) parts_[member] = (*members_)[member]->make_accumulator(grid_);
    return *parts_[member];
  }

 private:
  Accumulator& whole() const {
    for (std::size_t member = 1; member < parts_.size(); ++member) {
      if (!parts_[member]) continue;
      Courier courier;
      std::exchange(parts_[member], nullptr)->transfer(courier);
      const auto arrived = members_->front()->make_accumulator(grid_);
      arrived->transfer(courier);
      part(0).add(*arrived);
    }
    return part(0);
  }

  Members members_;
  FourierGrid grid_;
  mutable std::vector<std::unique_ptr<Accumulator>> parts_;  // each made when first needed
};

class TeamBackend final : public Backend {
 public:
  explicit TeamBackend(Members members) : members_(std::move(members)) {}

  std::unique_ptr<Reference> make_reference(const Volume& map, const FourierGrid& grid) override {
    return make_each<Copies<Reference>>([&](std::size_t i) { return member(i).make_reference(map, grid); });
  }

  std::unique_ptr<Accumulator> make_accumulator(const FourierGrid& grid) override {
    return std::make_unique<TeamAccumulator>(members_, grid);
  }

  std::unique_ptr<Templates> make_templates(References references, std::span<const View> views,
                                            const SearchGrid& grid) override {
    return make_each<Copies<Templates>>(
        [&](std::size_t i) { return member(i).make_templates(references_of(references, i), views, grid); });
  }

  std::unique_ptr<ImageBatch> load(const ParticleSource& source, std::span<const ImageRequest> images,
                                   const SliceLayout& layout, std::span<const double> noise) override {
    return make_each<TeamBatch>([&](std::size_t i) {
      std::vector<ImageRequest> own;
      for (std::size_t image = i; image < images.size(); image += size()) own.push_back(images[image]);
      return member(i).load(source, own, layout, noise);
    });
  }

  std::vector<Peak> search(const ImageBatch& batch, std::span<const SearchRequest> requests,
                           const Templates& templates, std::span<const Vec2> shifts) override {
    return gather(requests, [&](std::size_t i, std::span<const SearchRequest> own) {
      return member(i).search(batch_of(batch, i), own,
                              *static_cast<const Copies<Templates>&>(templates).parts[i], shifts);
    });
  }

  std::vector<PoseFit> polish(const ImageBatch& batch, References references,
                              std::span<const Placement> starts, const PolishSettings& settings) override {
    return gather(starts, [&](std::size_t i, std::span<const Placement> own) {
      return member(i).polish(batch_of(batch, i), references_of(references, i), own, settings);
    });
  }

  std::vector<std::vector<float>> explained_power(const ImageBatch& batch, References references,
                                                  std::span<const Placement> placements) override {
    return gather(placements, [&](std::size_t i, std::span<const Placement> own) {
      return member(i).explained_power(batch_of(batch, i), references_of(references, i), own);
    });
  }

  void insert(const ImageBatch& batch, std::span<const Placement> placements,
              std::span<Accumulator* const> accumulators) override {
    together(size(), [&](std::size_t i) {
      const Share share(placements, i, size());
      std::vector<Accumulator*> parts(accumulators.size());
      for (const Placement& placement : share.items) {
        parts[placement.reference] =
            &static_cast<TeamAccumulator*>(accumulators[placement.reference])->part(i);
      }
      member(i).insert(batch_of(batch, i), share.items, parts);
    });
  }

  void insert_values(Array<float> values, const SliceLayout& layout, std::span<const Placement> placements,
                     std::span<Accumulator* const> accumulators) override {
    std::vector<Accumulator*> parts;
    for (Accumulator* one : accumulators) parts.push_back(&static_cast<TeamAccumulator*>(one)->part(0));
    member(0).insert_values(std::move(values), layout, placements, parts);
  }

  Array<float> slices(References references, std::span<const Placement> placements,
                      const SliceLayout& layout) override {
    return member(0).slices(references_of(references, 0), placements, layout);
  }

  ImageStack project(References references, std::span<const Placement> placements, const SliceLayout& layout,
                     std::span<const Ctf> ctfs) override {
    return member(0).project(references_of(references, 0), placements, layout, ctfs);
  }

 private:
  std::size_t size() const { return members_->size(); }
  Backend& member(std::size_t index) const { return *(*members_)[index]; }

  template <class Made, class Make>
  std::unique_ptr<Made> make_each(const Make& make) const {
    auto made = std::make_unique<Made>();
    made->parts.resize(size());
    together(size(), [&](std::size_t i) { made->parts[i] = make(i); });
    return made;
  }

  /// work(member, its items) gives the same number of results for each item. They are put in the items'
  /// order.
  template <class Item, class Work,
            class Results = std::invoke_result_t<Work, std::size_t, std::span<const Item>>>
  Results gather(std::span<const Item> items, const Work& work) const {
    std::vector<Share<Item>> shares;
    for (std::size_t i = 0; i < size(); ++i) shares.emplace_back(items, i, size());
    std::vector<Results> parts(size());
    together(size(), [&](std::size_t i) { parts[i] = work(i, shares[i].items); });
    Results all;
    for (std::size_t i = 0; i < size(); ++i) {
      if (parts[i].empty()) continue;
      const std::size_t each = parts[i].size() / shares[i].places.size();
      all.resize(items.size() * each);
      auto from = parts[i].begin();
      for (const std::size_t place : shares[i].places) {
        std::move(from, from + each, all.begin() + place * each);
        from += each;
      }
    }
    return all;
  }

  Members members_;
};

}  // namespace

std::unique_ptr<Backend> make_team_backend(std::vector<std::unique_ptr<Backend>> members) {
  require(!members.empty(), "a member");
  return std::make_unique<TeamBackend>(std::make_shared<const Members::element_type>(std::move(members)));
}

}  // namespace frazil
