#pragma once

#include "lab/core/experiment.h"
#include "lab/web/serving.h"
#include "sprat/server/fields.h"

namespace sprat::lab {

/// What the page may ask for on this machine.
class Offer {
 public:
  struct Order {
    std::string experiment;
    std::vector<std::string> flags;
  };

  /// Looks for devices. Throws if the options name a device or a folder that is missing.
  explicit Offer(PageOptions options);

  server::Body capabilities() const;
  server::Body declarations() const;
  /// Reads the body of a request for a run, or throws a Refusal. No text of it reaches the flags,
  /// unless it is one of the names on offer.
  Order read(std::string_view text) const;

 private:
  std::vector<std::string> backends_of(const Experiment& experiment) const;
  std::optional<std::string> folder_of(const Experiment& experiment) const;

  PageOptions options_;
  std::vector<std::string> backends_ = {"cpu"};
};

}  // namespace sprat::lab
