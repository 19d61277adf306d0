#include "lab/kit/retrieval.h"

#include <algorithm>
#include <numeric>

#include "lab/kit/training.h"
#include "sprat/base/error.h"

namespace sprat::lab {
namespace {

// Each first centre is the vector farthest from those before it, so no clear cluster is missed.
Tensor cluster_centres(const Tensor& vectors, int64_t count) {
  if (count < 1 || count > vectors.size(0)) {
    fail(Fault::argument, "{} vectors cannot fill {} lists", vectors.size(0), count);
  }
  const Tensor units = unit_rows(vectors.detach().to("cpu"));
  Tensor centres = units.slice(0, 0, 1);
  while (centres.size(0) < count) {
    centres = cat({centres, units[(-cosines(units, centres).max(1)).argmax(0, true)]});
  }
  for (int round = 0; round < 20; ++round) {
    // A little of the old centre keeps one that has lost all its vectors.
    centres = unit_rows(index_add(centres * 1e-3, 0, cosines(units, centres).argmax(1), units));
  }
  return centres;
}

}  // namespace

Tensor cosines(const Tensor& a, const Tensor& b) {
  return matmul(unit_rows(a), unit_rows(b).transpose(0, 1));
}

Tensor info_nce(const Tensor& a, const Tensor& b, double temperature) {
  using nn::functional::cross_entropy;
  const Tensor logits = cosines(a, b) / temperature;
  const Tensor own = arange(a.size(0));
  return (cross_entropy(logits, own) + cross_entropy(logits.transpose(0, 1), own)) / 2;
}

ExactIndex::ExactIndex(const Tensor& vectors)
    : width_(vectors.size(1)),
      units_(unit_rows(vectors).to_vector()),
      all_rows_(arange(vectors.size(0)).to_vector<int32_t>()) {}

Neighbours ExactIndex::search(const Tensor& query, int64_t count) const {
  return search_among(all_rows_, query, count);
}

Neighbours ExactIndex::search_among(std::span<const int32_t> rows, const Tensor& query,
                                    int64_t count) const {
  const std::vector<float> asked = query.reshape({width_}).to_vector();
  std::vector<std::pair<float, int32_t>> ranked;
  ranked.reserve(rows.size());
  for (const int32_t row : rows) {
    const float* unit = &units_[row * width_];
    ranked.emplace_back(-std::inner_product(asked.begin(), asked.end(), unit, 0.0F), row);
  }
  const auto end = ranked.begin() + std::clamp<int64_t>(count, 0, std::ssize(ranked));
  std::ranges::partial_sort(ranked, end);
  Neighbours found = {.compared = std::ssize(rows)};
  for (auto each = ranked.begin(); each != end; ++each) found.rows.push_back(each->second);
  return found;
}

InvertedFile::InvertedFile(const Tensor& vectors, int64_t lists)
    : vectors_(vectors), centres_(cluster_centres(vectors, lists)), lists_(lists) {
  for (int32_t row = 0; row < vectors.size(0); ++row) {
    lists_[centres_.search(vectors[row], 1).rows[0]].push_back(row);
  }
}

Neighbours InvertedFile::search(const Tensor& query, int64_t count, int64_t probes) const {
  std::vector<int32_t> candidates;
  for (const int32_t list : centres_.search(query, probes).rows) {
    candidates.insert(candidates.end(), lists_[list].begin(), lists_[list].end());
  }
  return vectors_.search_among(candidates, query, count);
}

double recall(const Neighbours& found, const Neighbours& truth) {
  const auto was_found = [&](int32_t row) { return std::ranges::count(found.rows, row) > 0; };
  return static_cast<double>(std::ranges::count_if(truth.rows, was_found)) / truth.rows.size();
}

}  // namespace sprat::lab
