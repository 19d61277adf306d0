// The operators of ops/attention.h.
#pragma once

#include "sprat/backends/gpu/kernels/element.h"
#include "sprat/backends/gpu/queue.h"

namespace sprat::gpu {

/// A layer's cache, with the sizes that its KvLayout gives.
struct PagedCache {
  Element type;
  void* pages;
  int page_count;
  int heads;
  int head_size;
  int value_size;
  int value_stride;
  bool latent;
  int key_elements;
  int value_elements;
  int scale_groups;
  int head_elements;
};

struct StoreCall {
  PagedCache cache;
  const float* queries;
  const float* keys;
  const float* values;
  const float* rotations;
  const int32_t* slots;
  float* result;
  int64_t tokens;
  int query_heads;
  int pairs;
  Finding* finding;
};

void rotate_and_store(const Queue& queue, const StoreCall& call);

struct PagedCall {
  PagedCache cache;
  const float* queries;
  const int32_t* positions;
  const int32_t* sequences;
  const int32_t* page_table;
  const float* sinks;
  const float* slopes;
  float* result;
  int tokens;
  int query_heads;
  int table_rows;
  int table_width;
  float scale;
  float cap;
  int window;
  Finding* finding;

  /// Each query's positions are shared among so many blocks, whatever their number. If that is
  /// more than one, `partials` has partial_floats() for what they find.
  int splits;
  float* partials;

  constexpr int64_t rows() const { return int64_t{tokens} * query_heads; }
  constexpr int64_t partial_floats() const { return rows() * splits * (cache.value_size + 2); }
};

/// For any cache, in f32.
int splits_for_lanes(const Card& card, const PagedCall& call);
void attend_by_lanes(const Queue& queue, const PagedCall& call);

/// On the matrix units.
bool fits_tiles(const Card& card, const PagedCall& call);
int splits_for_tiles(const Card& card, const PagedCall& call);
void attend_by_tiles(const Queue& queue, const PagedCall& call);

/// Follows either, and does nothing if there is one split.
void merge_splits(const Queue& queue, const PagedCall& call);

}  // namespace sprat::gpu
