// Checks the passwords of logins on threads of its own. Any thread.
//
// The workers run under SCHED_IDLE, so a shard that wakes takes the CPU from them at once. On CPUs
// that are never idle they would starve, so a reserve thread then does their work, at a priority
// that gets about a tenth of a CPU.
//
// An answer makes a shard run code that has gone cold, and that delays its clients. So while more
// logins wait, answers are held back and given in small groups.
#pragma once

#include <semaphore.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <thread>

#include "control/rules/hash_memory.h"
#include "control/rules/password_cache.h"
#include "dataplane/values/reports.h"

namespace switchyard {

enum class LoginResult : std::uint8_t { accepted, cached, refused, expired, overloaded, count };

class LoginChecker {
 public:
  using Answer = std::function<void(const Login& login, bool is_correct)>;

  // `answer` is called once for each login, on any thread.
  LoginChecker(std::size_t workers, std::size_t most_waiting, Answer answer);
  // Refuses those that are still waiting.
  ~LoginChecker();

  // It does not wait for a hash.
  void submit(Login login);

  std::uint64_t total(LoginResult result) const {
    return totals_[static_cast<std::size_t>(result)].load(std::memory_order_relaxed);
  }
  std::size_t waiting() const;

 private:
  static constexpr std::size_t kCachedPasswords = 1'000'000;

  struct Job {
    Login login;
    PasswordCache::Tag tag{};
    std::atomic<bool> is_answered{false};  // A starved worker and the reserve may both check it.
    bool is_correct = false;               // Written by the one that claims it.
  };
  using JobPointer = std::shared_ptr<Job>;

  void run_worker(std::size_t index);
  void await_job(HashMemory& memory);
  void run_reserve();
  JobPointer take_for_reserve();
  JobPointer take_waiting();
  JobPointer unanswered_in_progress() const;
  Duration workers_cpu_time();
  void check(const JobPointer& job, HashMemory& memory);
  LoginResult verify(const Job& job, HashMemory& memory);
  bool claim(Job& job, LoginResult result);
  void finish(Job& job, LoginResult result);
  void give_due_answers();

  const std::size_t most_waiting_;
  const Answer answer_;
  PasswordCache cache_{kCachedPasswords};
  // Relaxed: nothing else is published through them.
  std::array<std::atomic<std::uint64_t>, static_cast<std::size_t>(LoginResult::count)> totals_{};

  mutable std::mutex mutex_;
  // Signalling a condition variable can wait for earlier waiters to run, and these may be starved.
  sem_t worker_wakeup_{};
  std::condition_variable reserve_wakeup_;
  std::deque<JobPointer> waiting_;
  std::vector<JobPointer> in_progress_;  // By worker.
  std::vector<JobPointer> held_;
  Instant held_until_ = Instant::max();
  bool reserve_is_dormant_ = false;
  bool is_stopping_ = false;

  std::vector<std::thread> workers_;
  std::thread reserve_;
};

}  // namespace switchyard
