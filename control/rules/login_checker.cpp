#include "control/rules/login_checker.h"

#include <pthread.h>
#include <sys/resource.h>

#include "control/rules/passwords.h"

namespace switchyard {
namespace {

constexpr Duration kPatience = std::chrono::milliseconds(50);
constexpr Duration kTimeToHold = std::chrono::milliseconds(250);
constexpr std::size_t kMostHeld = 16;
constexpr time_t kSecondsToKeepMemory = 2;
constexpr int kReserveNiceness = 10;
constexpr int kStarvedBelowOnePartIn = 10;

// A sandbox may forbid it, and logins must work there too.
void try_policy(pthread_t thread, int policy) {
  const sched_param priority{};
  pthread_setschedparam(thread, policy, &priority);
}

}  // namespace

LoginChecker::LoginChecker(std::size_t workers, std::size_t most_waiting, Answer answer)
    : most_waiting_(most_waiting), answer_(std::move(answer)), in_progress_(workers) {
  sem_init(&worker_wakeup_, 0, 0);
  for (std::size_t index = 0; index < workers; ++index)
    workers_.emplace_back([this, index] { run_worker(index); });
  for (std::thread& worker : workers_) {
    pthread_setname_np(worker.native_handle(), "password");
    try_policy(worker.native_handle(), SCHED_IDLE);
  }
  reserve_ = std::thread([this] { run_reserve(); });
}

LoginChecker::~LoginChecker() {
  for (std::thread& worker : workers_) try_policy(worker.native_handle(), SCHED_OTHER);
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  for (std::size_t count = 0; count < workers_.size(); ++count) sem_post(&worker_wakeup_);
  reserve_wakeup_.notify_all();
  reserve_.join();
  for (std::thread& worker : workers_) worker.join();
  sem_destroy(&worker_wakeup_);
  give_due_answers();
  for (const JobPointer& job : waiting_) finish(*job, LoginResult::expired);
}

void LoginChecker::submit(Login login) {
  const auto job = std::make_shared<Job>();
  job->tag = cache_.tag_of(login.hash, login.password);
  job->login = std::move(login);
  if (cache_.contains(job->tag)) return finish(*job, LoginResult::cached);

  std::unique_lock lock(mutex_);
  const bool has_room = waiting_.size() < most_waiting_;
  if (has_room) waiting_.push_back(job);
  const bool wakes_reserve = reserve_is_dormant_;
  lock.unlock();
  if (!has_room) return finish(*job, LoginResult::overloaded);
  sem_post(&worker_wakeup_);
  if (wakes_reserve) reserve_wakeup_.notify_one();
}

std::size_t LoginChecker::waiting() const {
  const std::lock_guard lock(mutex_);
  return waiting_.size();
}

void LoginChecker::run_worker(std::size_t index) {
  HashMemory memory;
  for (;;) {
    await_job(memory);
    std::unique_lock lock(mutex_);
    if (is_stopping_) return;
    if (waiting_.empty()) continue;  // The reserve has taken it.
    const JobPointer job = in_progress_[index] = take_waiting();
    lock.unlock();
    check(job, memory);
    lock.lock();
    in_progress_[index] = nullptr;
  }
}

void LoginChecker::await_job(HashMemory& memory) {
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += kSecondsToKeepMemory;
  if (sem_timedwait(&worker_wakeup_, &deadline) == 0) return;
  memory.release();
  sem_wait(&worker_wakeup_);
}

void LoginChecker::run_reserve() {
  pthread_setname_np(pthread_self(), "password-spare");
  try_policy(pthread_self(), SCHED_BATCH);
  const auto thread = static_cast<id_t>(gettid());
  setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + kReserveNiceness);
  for (;;) {
    std::unique_lock lock(mutex_);
    reserve_is_dormant_ = true;
    reserve_wakeup_.wait(lock, [&] {
      return is_stopping_ || !waiting_.empty() || !held_.empty() || unanswered_in_progress();
    });
    reserve_is_dormant_ = false;
    const Instant since = SteadyClock().now();
    const Duration used_before = workers_cpu_time();
    if (reserve_wakeup_.wait_for(lock, kPatience, [&] { return is_stopping_; })) return;
    lock.unlock();
    give_due_answers();
    HashMemory memory;
    while ((workers_cpu_time() - used_before) * kStarvedBelowOnePartIn <
           SteadyClock().now() - since) {
      const JobPointer job = take_for_reserve();
      if (job == nullptr) break;
      check(job, memory);
    }
  }
}

LoginChecker::JobPointer LoginChecker::take_for_reserve() {
  const std::lock_guard lock(mutex_);
  if (is_stopping_) return nullptr;
  if (JobPointer job = unanswered_in_progress()) return job;
  return waiting_.empty() ? nullptr : take_waiting();
}

LoginChecker::JobPointer LoginChecker::take_waiting() {
  JobPointer job = std::move(waiting_.front());
  waiting_.pop_front();
  return job;
}

LoginChecker::JobPointer LoginChecker::unanswered_in_progress() const {
  for (const JobPointer& job : in_progress_) {
    if (job != nullptr && !job->is_answered.load()) return job;
  }
  return nullptr;
}

Duration LoginChecker::workers_cpu_time() {
  Duration total{};
  for (std::thread& worker : workers_) {
    clockid_t clock{};
    timespec used{};
    if (pthread_getcpuclockid(worker.native_handle(), &clock) == 0) clock_gettime(clock, &used);
    total += std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec);
  }
  return total;
}

void LoginChecker::check(const JobPointer& job, HashMemory& memory) {
  const LoginResult result = verify(*job, memory);
  const Instant now = SteadyClock().now();
  {
    const std::lock_guard lock(mutex_);
    if (!claim(*job, result)) return;
    held_.push_back(job);
    // Holding must not make a login miss its deadline.
    const bool has_time = job->login.deadline > now + 4 * kTimeToHold;
    held_until_ = std::min(held_until_, has_time ? now + kTimeToHold : now);
  }
  give_due_answers();
}

LoginResult LoginChecker::verify(const Job& job, HashMemory& memory) {
  if (SteadyClock().now() > job.login.deadline) return LoginResult::expired;
  // Many devices may share one user, and the first of them has paid for all.
  if (cache_.contains(job.tag)) return LoginResult::cached;
  if (!password_matches(job.login.hash, job.login.password, memory)) return LoginResult::refused;
  cache_.add(job.tag);
  return LoginResult::accepted;
}

// False when it has its result already.
bool LoginChecker::claim(Job& job, LoginResult result) {
  if (job.is_answered.exchange(true)) return false;
  totals_[static_cast<std::size_t>(result)].fetch_add(1, std::memory_order_relaxed);
  job.is_correct = result == LoginResult::accepted || result == LoginResult::cached;
  return true;
}

void LoginChecker::finish(Job& job, LoginResult result) {
  if (claim(job, result)) answer_(job.login, job.is_correct);
}

void LoginChecker::give_due_answers() {
  std::unique_lock lock(mutex_);
  if (!is_stopping_ && !waiting_.empty() && held_.size() < kMostHeld &&
      SteadyClock().now() < held_until_)
    return;
  const std::vector<JobPointer> due = std::exchange(held_, {});
  held_until_ = Instant::max();
  lock.unlock();
  for (const JobPointer& job : due) answer_(job->login, job->is_correct);
}

}  // namespace switchyard
