// `sprat lab`: the page, and the routes behind it, which docs/lab.md lists.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace sprat::lab {

struct PageOptions {
  int port = 8091;
  /// The device to offer first, and a folder of data sets. Either may be empty.
  std::string device;
  std::string data;
  /// For each run.
  std::optional<int64_t> threads;
};

/// Serves this machine alone, until SIGTERM or SIGINT.
void serve_page(const PageOptions& options);

}  // namespace sprat::lab
