#include "core/parallel.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

namespace boxscore {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kPollInterval = std::chrono::milliseconds(50);
constexpr auto kSpinTime = std::chrono::microseconds(300);

struct Interrupted {};

void (*interrupt_check)() = nullptr;
thread_local Job* current_job = nullptr;

}  // namespace

class Job {
 public:
  explicit Job(size_t count) : count_(count) {}

  std::optional<size_t> claim() {
    poll();
    if (stopped_) return std::nullopt;
    const size_t task = next_++;
    return task < count_ ? std::optional(task) : std::nullopt;
  }

  bool interrupted() {
    poll();
    return interrupted_;
  }

  void run(int threads, const std::function<void(Tasks&)>& worker) {
    std::vector<std::thread> helpers;
    helpers.reserve(static_cast<size_t>(threads));
    try {
      for (int i = 1; i < threads; ++i) helpers.emplace_back([&] { work(worker); });
    } catch (const std::system_error&) {
      // The system allows no more threads; those that started do all the tasks.
    }
    work(worker);
    wait_for(helpers.size() + 1);
    for (auto& helper : helpers) helper.join();
    if (error_) std::rethrow_exception(error_);
  }

 private:
  void work(const std::function<void(Tasks&)>& worker) {
    Job* const outer = std::exchange(current_job, this);
    Tasks tasks(*this);
    try {
      worker(tasks);
    } catch (const Interrupted&) {
    } catch (...) {
      fail(tasks.current() + 1);
    }
    current_job = outer;
    const std::lock_guard lock(mutex_);
    ++finished_;
    progress_.notify_one();
  }

  void wait_for(size_t workers) {
    // Waking a sleeping core takes longer than most last tasks do.
    const auto deadline = Clock::now() + kSpinTime;
    while (finished_ < workers && Clock::now() < deadline) std::this_thread::yield();
    while (finished_ < workers) {
      poll();
      std::unique_lock lock(mutex_);
      progress_.wait_for(lock, kPollInterval, [&] { return finished_ == workers; });
    }
  }

  void poll() {
    if (interrupt_check == nullptr || std::this_thread::get_id() != owner_) return;
    if (interrupted_ || Clock::now() < next_poll_) return;
    try {
      interrupt_check();
    } catch (...) {
      interrupted_ = true;
      fail(0);
    }
    next_poll_ = Clock::now() + kPollInterval;
  }

  void fail(size_t precedence) {
    stopped_ = true;
    const std::lock_guard lock(mutex_);
    if (!error_ || precedence < error_precedence_) {
      error_ = std::current_exception();
      error_precedence_ = precedence;
    }
  }

  const size_t count_;
  const std::thread::id owner_ = std::this_thread::get_id();
  Clock::time_point next_poll_ = Clock::now() + kPollInterval;
  std::atomic<size_t> next_ = 0;
  std::atomic<size_t> finished_ = 0;
  std::atomic<bool> stopped_ = false;
  std::atomic<bool> interrupted_ = false;
  std::mutex mutex_;
  std::condition_variable progress_;
  std::exception_ptr error_;
  size_t error_precedence_ = 0;
};

std::optional<size_t> Tasks::next() {
  const auto task = job_.claim();
  if (task) current_ = *task;
  return task;
}

void run_tasks(size_t count, int threads, const std::function<void(Tasks&)>& worker) {
  if (count == 0) return;
  Job(count).run(static_cast<int>(std::min(count, static_cast<size_t>(threads))), worker);
}

void set_interrupt_check(void (*check)()) {
  interrupt_check = check;
}

void check_interrupt() {
  if (current_job != nullptr && current_job->interrupted()) throw Interrupted();
}

}  // namespace boxscore
