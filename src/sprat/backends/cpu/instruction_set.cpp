#include "sprat/backends/cpu/instruction_set.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <vector>

#include "sprat/base/error.h"
#include "sprat/base/machine.h"

namespace sprat::cpu {

SPRAT_DECLARE_KERNELS(portable)
SPRAT_DECLARE_KERNELS(avx2)
SPRAT_DECLARE_KERNELS(avx2_vnni)
SPRAT_DECLARE_KERNELS(avx512)
SPRAT_DECLARE_KERNELS(avx512_vnni)
SPRAT_DECLARE_KERNELS(neon)
SPRAT_DECLARE_KERNELS(neon_dot)

namespace {

std::vector<InstructionSet> detect() {
  std::vector<InstructionSet> sets;
#ifdef __x86_64__
  const auto leaf_has = [](unsigned leaf, unsigned subleaf, int index, unsigned bit) {
    unsigned words[4] = {};  // eax, ebx, ecx, edx
    __get_cpuid_count(leaf, subleaf, &words[0], &words[1], &words[2], &words[3]);
    return (words[index] & bit) != 0;
  };
  // The builtin also asks whether the operating system saves the registers.
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        leaf_has(1, 0, 2, bit_F16C);
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") &&
                          __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  const bool has_avx_vnni = leaf_has(7, 1, 0, bit_AVXVNNI);
  sets = {
      {"avx512_vnni", has_avx512 && __builtin_cpu_supports("avx512vnni"), &avx512::floats,
       &avx512_vnni::integers, &avx512::training, &avx512::images},
      {"avx512", has_avx512, &avx512::floats, &avx512::integers, &avx512::training,
       &avx512::images},
      {"avx2_vnni", has_avx2 && has_avx_vnni, &avx2::floats, &avx2_vnni::integers, &avx2::training,
       &avx2::images},
      {"avx2", has_avx2, &avx2::floats, &avx2::integers, &avx2::training, &avx2::images},
  };
#elif defined(__aarch64__)
  const bool has_dot = has_arm_dot_product();
  sets = {{"neon_dot", has_dot, &neon::floats, &neon_dot::integers, &neon::training, &neon::images},
          {"neon", true, &neon::floats, &neon::integers, &neon::training, &neon::images}};
#endif
  sets.push_back({"portable", true, &portable::floats, &portable::integers, &portable::training,
                  &portable::images});
  return sets;
}

const InstructionSet& choose() {
  const auto wanted = environment("SPRAT_ISA");
  std::vector<std::string_view> available;
  for (const InstructionSet& set : instruction_sets()) {
    if (!set.available) continue;
    if (!wanted || set.name == *wanted) return set;
    available.push_back(set.name);
  }
  fail(Fault::argument, "SPRAT_ISA is '{}', which this CPU cannot run; unset it or choose from {}",
       *wanted, join(available));
}

}  // namespace

std::span<const InstructionSet> instruction_sets() {
  static const std::vector<InstructionSet> sets = detect();
  return sets;
}

const InstructionSet& chosen_instruction_set() {
  static const InstructionSet& set = choose();
  return set;
}

}  // namespace sprat::cpu
