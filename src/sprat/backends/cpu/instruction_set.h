#pragma once

#include <span>
#include <string_view>

#include "sprat/backends/cpu/kernels/image_kernels.h"
#include "sprat/backends/cpu/kernels/training_kernels.h"

/// Declares the tables of the build that cmake/kernels.cmake compiles into a namespace.
#define SPRAT_DECLARE_KERNELS(build)     \
  namespace build {                      \
  extern const FloatKernels floats;      \
  extern const ImageKernels images;      \
  extern const IntegerKernels integers;  \
  extern const TrainingKernels training; \
  }

namespace sprat::cpu {

/// One build of the kernels.
struct InstructionSet {
  std::string_view name;
  bool available;  ///< whether this CPU can run it
  const FloatKernels* floats;
  const IntegerKernels* integers;
  const TrainingKernels* training;
  const ImageKernels* images;
};

/// Every build that the library holds, best first.
std::span<const InstructionSet> instruction_sets();

/// The one that SPRAT_ISA names, or else the best that is available.
const InstructionSet& chosen_instruction_set();

}  // namespace sprat::cpu
