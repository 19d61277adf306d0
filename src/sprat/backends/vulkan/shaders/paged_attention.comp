// A workgroup takes a split of the positions of one token, for up to four query heads that share a
// key head, which are the lanes of a vec4. It walks them in runs. Each thread scores one position
// of a run, and then sums one column of its values.
#version 460
#include "prelude.glsl"

#include "functions.glsl"
#include "paged.glsl"
#include "workgroup.glsl"

const int run_size = 128;  // and the number of threads
const int run_pages = run_size / page_positions;
// So many loads are under way at once. Those beyond an end repeat the last, and count for nothing.
const int batch = 8;

shared vec4 query_columns[run_size];
shared vec4 weights[run_size];
shared vec4 largest_of_subgroups[run_size];
shared int pages[run_pages];

// `head` is 0 for a position that is not seen.
vec4 products_with(ivec4 rows, Address head) {
  vec4 products = vec4(0);
  for (int first = 0; first < cache.head_size; first += run_size) {
    const ivec4 at = rows * cache.head_size + min(first + thread_index(), cache.head_size - 1);
    barrier();
    query_columns[thread_index()] =
        vec4(queries.at[at.x], queries.at[at.y], queries.at[at.z], queries.at[at.w]);
    barrier();
    const int count = present(head) ? min(run_size, cache.head_size - first) : 0;
    for (int start = 0; start < count; start += batch) {
      [[unroll]] for (int i = 0; i < batch; ++i) {
        const int own = min(start + i, count - 1);
        const float key = cached(cache, head, false, thread_index() % page_positions, first + own);
        products += query_columns[own] * (start + i < count ? key : 0);
      }
    }
  }
  return products;
}

vec4 scores_of(vec4 products, ivec4 rows, int distance) {
  vec4 scores = scale * products;
  [[unroll]] for (int i = 0; i < 4; ++i) {
    if (cap != 0) scores[i] = cap * hyperbolic_tangent(scores[i] / cap);
    if (present(slopes)) scores[i] -= slopes.at[rows[i] % query_heads] * distance;
  }
  return scores;
}

vec4 largest_in_run(vec4 scores) {
  scores = subgroupMax(scores);
  if (subgroupElect()) largest_of_subgroups[gl_SubgroupID] = scores;
  barrier();
  for (uint i = 0; i < gl_NumSubgroups; ++i) scores = max(scores, largest_of_subgroups[i]);
  return scores;
}

// Of the run's positions from `first` to `end`.
vec4 weighted_values(int key_head, int column, int first, int end) {
  vec4 sums = vec4(0);
  for (int index = first / page_positions; index * page_positions < end; ++index) {
    if (pages[index] < 0) continue;
    const Address head = cached_head(cache, pages[index], key_head);
    const int origin = index * page_positions;
    const int count = min(end - origin, page_positions);
    for (int start = max(first - origin, 0); start < count; start += batch) {
      [[unroll]] for (int i = 0; i < batch; ++i) {
        const int at = min(start + i, count - 1);
        const float value = cached(cache, head, true, at, column);
        sums += weights[origin + at] * (start + i < count ? value : 0);
      }
    }
  }
  return sums;
}

void write_split(int row, int split, int column, float sum, float largest, float total) {
  if (splits == 1) {
    result.at[row * cache.value_size + column] = sum / with_sink(row, largest, total);
    return;
  }
  const int start = partials_of(row, split);
  partials.at[start + column] = sum;
  if (column != 0) return;
  partials.at[start + cache.value_size] = largest;
  partials.at[start + cache.value_size + 1] = total;
}

void main() {
  const int sharers = query_heads / cache.heads;
  const int column_runs = ceil_div(cache.value_size, run_size);
  int rest = group_index();
  const int split = take_digit(rest, splits);
  const int column = take_digit(rest, column_runs) * run_size + thread_index();
  const int first_sharer = take_digit(rest, ceil_div(sharers, 4)) * 4;
  const int key_head = take_digit(rest, cache.heads);
  const int token = rest;
  const ivec4 rows =
      token * query_heads + key_head * sharers + min(first_sharer + ivec4(0, 1, 2, 3), sharers - 1);

  const int sequence = sequences.at[token];
  const int last = positions.at[token];
  if (!in_range(sequence, table_rows, bad_sequence) ||
      !in_range(last < 0 ? -1 : last / page_positions, table_width, bad_position)) {
    return;
  }
  const int first = window == 0 ? 0 : max(0, last + 1 - window);
  const int share = ceil_div(last / run_size + 1 - first / run_size, splits) * run_size;
  const int begin = first / run_size * run_size + split * share;

  vec4 largest = vec4(-infinity);
  vec4 totals = vec4(0);
  vec4 sums = vec4(0);
  for (int start = begin; start < min(begin + share, last + 1); start += run_size) {
    const int position = start + thread_index();
    int page = -1;
    if (position >= first && position <= last) {
      page = page_table.at[sequence * table_width + position / page_positions];
      if (!in_range(page, cache.page_count, bad_page)) page = -1;
    }
    const vec4 products = products_with(rows, page < 0 ? 0 : cached_head(cache, page, key_head));
    const vec4 scores = page < 0 ? vec4(-infinity) : scores_of(products, rows, last - position);
    const vec4 raised = max(largest, largest_in_run(scores));
    const vec4 fade = exp(largest - raised);
    largest = raised;
    weights[thread_index()] = exp(scores - raised);
    if (position == first || (position > first && position % page_positions == 0)) {
      pages[thread_index() / page_positions] = page;
    }
    barrier();
    totals = totals * fade + weights[thread_index()];
    if (column < cache.value_size) {
      sums = sums * fade + weighted_values(key_head, column, max(first - start, 0),
                                           min(last + 1 - start, run_size));
    }
  }
  for (int i = 0; i < min(4, sharers - first_sharer); ++i) {
    const float total = group_sum(totals[i]);
    if (column < cache.value_size) write_split(rows[i], split, column, sums[i], largest[i], total);
  }
}
