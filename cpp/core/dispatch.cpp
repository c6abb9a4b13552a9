#include "core/dispatch.hpp"

#include <algorithm>
#include <atomic>
#include <stdexcept>

namespace boxscore {
namespace {

InstructionSet fastest_supported() {
#ifdef BOXSCORE_X86_CLONES
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    return avx512 ? InstructionSet::kAvx512 : InstructionSet::kAvx2;
  }
#endif
  return InstructionSet::kBaseline;
}

std::atomic<InstructionSet> chosen = fastest_supported();

}  // namespace

InstructionSet instruction_set() {
  return chosen.load(std::memory_order_relaxed);
}

std::vector<std::string> instruction_set_names() {
  std::vector<std::string> names = {"baseline", "avx2", "avx512"};
  names.resize(static_cast<size_t>(fastest_supported()) + 1);
  return names;
}

void use_instruction_set(const std::string& name) {
  const auto names = instruction_set_names();
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    throw std::invalid_argument("this processor has no instruction set named " + name);
  }
  chosen = static_cast<InstructionSet>(found - names.begin());
}

}  // namespace boxscore
