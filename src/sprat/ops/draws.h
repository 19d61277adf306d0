// The process's one source of random tensors. A draw is a key, from which each element follows by
// its position alone, so the thread count changes nothing.
#pragma once

#include <cstdint>

namespace sprat {

struct Draws {
  class Rewound;

  static Draws current();
  /// Returns what was current.
  static Draws replace(const Draws& draws);
  static uint64_t next_key();
  /// The random bits that a key gives for a position.
  static uint64_t bits(uint64_t key, uint64_t position);

  uint64_t seed = 0;
  uint64_t stream = 0;
  uint64_t count = 0;
};

/// While it lives, earlier draws are made again.
class Draws::Rewound {
 public:
  explicit Rewound(const Draws& earlier) : later_(replace(earlier)) {}
  ~Rewound() { replace(later_); }
  Rewound(const Rewound&) = delete;
  Rewound& operator=(const Rewound&) = delete;

 private:
  Draws later_;
};

}  // namespace sprat
