// Walks the registry: every algorithm, on every instruction set, against its operator's reference
// and against what its Numerics promise. A new algorithm needs no test of its own.
#include <gtest/gtest.h>

#include "sprat/backends/builtins.h"
#include "sprat/backends/cpu/algorithms.h"
#include "sprat/base/strings.h"
#include "sprat/ops/trials/check.h"

namespace sprat::cpu {
SPRAT_DECLARE_KERNELS(emulated_avx2)
SPRAT_DECLARE_KERNELS(emulated_avx2_vnni)
SPRAT_DECLARE_KERNELS(emulated_avx512)
SPRAT_DECLARE_KERNELS(emulated_avx512_vnni)
}  // namespace sprat::cpu

namespace sprat {
namespace {

// The builds that this CPU has, and over SIMDe those that it lacks.
std::vector<cpu::InstructionSet> instruction_sets() {
  using namespace cpu;
  std::vector<InstructionSet> sets;
#ifdef EMULATION_FUSES
  sets = {{"avx2", false, &emulated_avx2::floats, &emulated_avx2::integers,
           &emulated_avx2::training, &emulated_avx2::images},
          {"avx2_vnni", false, &emulated_avx2::floats, &emulated_avx2_vnni::integers,
           &emulated_avx2::training, &emulated_avx2::images},
          {"avx512", false, &emulated_avx512::floats, &emulated_avx512::integers,
           &emulated_avx512::training, &emulated_avx512::images},
          {"avx512_vnni", false, &emulated_avx512::floats, &emulated_avx512_vnni::integers,
           &emulated_avx512::training, &emulated_avx512::images}};
#endif
  for (const InstructionSet& set : cpu::instruction_sets()) {
    if (!set.available) continue;
    std::erase_if(sets, [&](const InstructionSet& other) { return other.name == set.name; });
    sets.push_back(set);
  }
  return sets;
}

const std::vector<Algorithm>& all_algorithms() {
  static const std::vector<Algorithm> all = [] {
    register_builtins();
    std::vector<Algorithm> list;
    for (const Algorithm* algorithm : registry().algorithms()) list.push_back(*algorithm);
    for (const cpu::InstructionSet& set : instruction_sets()) {
      for (Algorithm& algorithm : cpu::algorithms(set)) {
        algorithm.name += formatted("_{}{}", set.name, set.available ? "" : "_emulated");
#if defined(EMULATION_FUSES) && !EMULATION_FUSES
        // Without the instruction, SIMDe rounds a multiply-add twice.
        if (!set.available) algorithm.numerics.tag += ", emulated";
#endif
        list.push_back(std::move(algorithm));
      }
    }
    return list;
  }();
  return all;
}

using EveryAlgorithm = testing::TestWithParam<size_t>;

TEST_P(EveryAlgorithm, MatchesTheReferenceAndKeepsItsPromises) {
  std::vector<const Algorithm*> peers;
  for (const Algorithm& algorithm : all_algorithms()) peers.push_back(&algorithm);
  for (const std::string& fault : check_algorithm(*peers[GetParam()], peers).faults) {
    ADD_FAILURE() << fault;
  }
}

INSTANTIATE_TEST_SUITE_P(, EveryAlgorithm, testing::Range<size_t>(0, all_algorithms().size()),
                         [](const auto& test) {
                           const Algorithm& algorithm = all_algorithms()[test.param];
                           return algorithm.op + "_" + algorithm.name;
                         });

}  // namespace
}  // namespace sprat
