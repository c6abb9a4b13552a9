// Compiles a hot loop once for each instruction set and picks a copy at run time.
#pragma once

#include <string>
#include <vector>

namespace boxscore {

enum class InstructionSet { kBaseline, kAvx2, kAvx512 };

InstructionSet instruction_set();

// Those that this processor has, from the most portable to the fastest.
std::vector<std::string> instruction_set_names();
void use_instruction_set(const std::string& name);

#if defined(__x86_64__) && defined(__GNUC__)
#define BOXSCORE_X86_CLONES

// `flatten` inlines all that the loop calls, which is what gives it the wider instructions.
template <class Loop>
[[gnu::target("avx2,bmi,bmi2,popcnt"), gnu::flatten]] void run_avx2(Loop& loop) {
  loop();
}

template <class Loop>
[[gnu::target("avx512f,avx512vl,avx512bw,avx512dq,bmi,bmi2,popcnt"), gnu::flatten]] void run_avx512(
    Loop& loop) {
  loop();
}
#endif

template <class Loop>
[[gnu::flatten, gnu::noinline]] void run_baseline(Loop& loop) {
  loop();
}

template <class Loop>
void vectorised(Loop&& loop) {
#ifdef BOXSCORE_X86_CLONES
  if (instruction_set() == InstructionSet::kAvx512) return run_avx512(loop);
  if (instruction_set() == InstructionSet::kAvx2) return run_avx2(loop);
#endif
  run_baseline(loop);
}

}  // namespace boxscore
