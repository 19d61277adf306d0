// Reads a layer's cache as ops/kv_layout.h lays it out.
#include "elements.glsl"

layout(constant_id = 1) const int cache_type = f16;

const int page_positions = 32;
const int scale_group = 32;

// Of gpu::PagedCache.
struct Cache {
  Address pages;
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

// One head's share of one page.
Address cached_head(Cache cache, int page, int head) {
  const int element_bytes = cache_type == i8 ? 1 : cache_type == f16 ? 2 : 4;
  return cache.pages + (Address(page) * cache.heads + head) * (cache.head_elements * element_bytes);
}

int element_index(Cache cache, bool of_value, int position, int i) {
  if (!of_value) return i * page_positions + position;
  return cache.key_elements + position * cache.value_stride + i;
}

// In f16, counted from the head's start.
int scale_index(Cache cache, bool of_value, int position, int i) {
  const int group = (of_value ? cache.scale_groups : 0) + i / scale_group;
  return (cache.key_elements + cache.value_elements) / 2 + group * page_positions + position;
}

float cached(Cache cache, Address head, bool of_value, int position, int i) {
  if (of_value && cache.latent) {
    of_value = false;
    i += cache.head_size - cache.value_size;
  }
  const int at = element_index(cache, of_value, position, i);
  if (cache_type != i8) return load_element(head, cache_type, at);
  return load_element(head, f16, scale_index(cache, of_value, position, i)) * signed_byte(head, at);
}
