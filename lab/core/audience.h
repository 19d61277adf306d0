// Whoever follows a run: a person at a terminal, or a program that reads lines of JSON.
#pragma once

#include <memory>

#include "lab/core/run.h"
#include "sprat/tensor/device.h"

namespace sprat::lab {

class Audience {
 public:
  virtual ~Audience() = default;

  virtual void start(const Experiment& experiment, const Settings& settings) = 0;
  virtual void measure(int64_t step, std::string_view metric, double value,
                       std::string_view series) = 0;
  virtual void show(int64_t step, const Picture& picture, const Counters& counters) = 0;
  virtual void finish(std::span<const Finding> findings, bool passed, double seconds,
                      const Counters& counters) = 0;

  /// For an experiment of `quick` or `all` that lacks a device or data, or that threw.
  virtual void skip(const Experiment& experiment, std::string_view reason) = 0;
  virtual void fail(const Experiment& experiment, std::string_view message) = 0;
};

/// Both write to standard output. docs/lab.md lists the events.
std::unique_ptr<Audience> human_audience();
std::unique_ptr<Audience> event_audience();

/// Every experiment's declaration, as a JSON array.
std::string experiments_json();

}  // namespace sprat::lab
