// Numbered tasks shared among threads. The threads live for one call, so a fork inherits none.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "core/types.hpp"

namespace boxscore {

class Job;

// One thread's view of a job.
class Tasks {
 public:
  explicit Tasks(Job& job) : job_(job) {}

  // Tasks are handed out in rising order.
  std::optional<size_t> next();
  size_t current() const { return current_; }

 private:
  Job& job_;
  size_t current_ = 0;
};

// Calls `worker` once on each of up to `threads` threads, the caller's included. If tasks throw,
// the exception of the lowest one is rethrown, so errors do not depend on the thread count.
void run_tasks(size_t count, int threads, const std::function<void(Tasks&)>& worker);

template <class Task>
void parallel_for(size_t count, int threads, Task&& task) {
  run_tasks(count, threads, [&](Tasks& tasks) {
    while (const auto number = tasks.next()) task(*number);
  });
}

// The rows of task `number` when `count` rows are dealt `step` at a time.
inline Range slice(size_t number, size_t step, size_t count) {
  return {number * step, std::min(count, (number + 1) * step)};
}

template <class Task>
void parallel_slices(size_t count, size_t step, int threads, Task&& task) {
  parallel_for(ceil_div(count, step), threads,
               [&](size_t number) { task(slice(number, step, count)); });
}

// Cuts 0..count into consecutive ranges that each cost about `budget`.
template <class Cost>
std::vector<Range> balanced_ranges(size_t count, size_t budget, Cost&& cost) {
  std::vector<Range> ranges;
  size_t begin = 0;
  size_t spent = 0;
  for (size_t i = 0; i < count; ++i) {
    spent += cost(i);
    if (spent >= budget || i + 1 == count) {
      ranges.push_back({begin, i + 1});
      begin = i + 1;
      spent = 0;
    }
  }
  return ranges;
}

// `check` is called now and then on the thread that started a job, and throws to stop it.
void set_interrupt_check(void (*check)());

// Lets a long task stop early. Throws if the job has been interrupted.
void check_interrupt();

}  // namespace boxscore
