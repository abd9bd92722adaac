#include "dataplane/disk/thread_disk.h"

#include <pthread.h>
#include <semaphore.h>

#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <thread>

#include "dataplane/disk/folder.h"

namespace switchyard::disk {
namespace {

// A job has a slot, and the shard and its workers pass slots to each other as bits of a word.
// Every atomic is seq_cst, as the doorbell needs.
class ThreadDisk final : public io::Disk {
 public:
  ThreadDisk(std::unique_ptr<io::Folder> folder, Doorbell& doorbell)
      : folder_(std::move(folder)), doorbell_(doorbell) {
    sem_init(&wakeups_, 0, 0);
  }

  ~ThreadDisk() override {
    abandon();
    for (std::size_t count = workers_.size(); count != 0; --count) sem_post(&wakeups_);
    for (std::thread& worker : workers_) worker.join();
    sem_destroy(&wakeups_);
  }

  Result<> start_workers() {
    const cpu_set_t cpus = worker_cpus();
    try {
      while (workers_.size() < kWorkerThreads) {
        const pthread_t thread = workers_.emplace_back([this] { work(); }).native_handle();
        pthread_setname_np(thread, "disk");
        pthread_setaffinity_np(thread, sizeof cpus, &cpus);
      }
    } catch (const std::system_error& failure) {
      return system_error("cannot start a thread for the disk", failure.code().value());
    }
    return {};
  }

  void start(io::DiskJob& job) override {
    const auto slot = static_cast<std::size_t>(std::countr_one(taken_));
    SWITCHYARD_ASSERT(slot < kMostJobs);
    taken_ |= bit(slot);
    jobs_[slot] = &job;
    tickets_[slot] = ++last_ticket_;
    waiting_ |= bit(slot);
    sem_post(&wakeups_);
  }

  std::span<io::DiskJob* const> collect() override {
    if (!has_finished_jobs()) return {};
    std::size_t count = 0;
    SlotMask slots = finished_.exchange(0);
    taken_ &= ~slots;
    for (; slots != 0; slots &= slots - 1) collected_[count++] = jobs_[std::countr_zero(slots)];
    return {collected_.data(), count};
  }

  bool has_finished_jobs() const override { return finished_ != 0; }

  void abandon() override {
    for (collect(); taken_ != 0; collect())
      std::this_thread::sleep_for(std::chrono::microseconds(200));
  }

 private:
  using SlotMask = std::uint32_t;
  static_assert(kMostJobs <= 32);

  static SlotMask bit(std::size_t slot) { return SlotMask{1} << slot; }

  // Each job posts one wake-up, so one that finds no job is the sign to stop.
  void work() {
    for (;;) {
      if (sem_wait(&wakeups_) != 0) continue;
      const std::size_t slot = claim_oldest();
      if (slot == kMostJobs) return;
      io::DiskJob& job = *jobs_[slot];
      job.sync_failed = false;
      io::perform(job, *folder_);
      // A sync that could not open its file has lost nothing.
      if (job.error == EMFILE || job.error == ENFILE) job.sync_failed = false;
      finished_ |= bit(slot);
      doorbell_.ring();
    }
  }

  std::size_t claim_oldest() {
    for (SlotMask slots = waiting_; slots != 0; slots = waiting_) {
      std::size_t oldest = std::countr_zero(slots);
      for (; slots != 0; slots &= slots - 1) {
        const std::size_t slot = std::countr_zero(slots);
        if (tickets_[slot] < tickets_[oldest]) oldest = slot;
      }
      if ((waiting_.fetch_and(~bit(oldest)) & bit(oldest)) != 0) return oldest;
    }
    return kMostJobs;
  }

  const std::unique_ptr<io::Folder> folder_;
  Doorbell& doorbell_;
  std::vector<std::thread> workers_;

  SlotMask taken_ = 0;
  std::uint64_t last_ticket_ = 0;
  std::array<io::DiskJob*, kMostJobs> collected_{};

  std::array<io::DiskJob*, kMostJobs> jobs_{};
  std::array<std::atomic<std::uint64_t>, kMostJobs> tickets_{};
  std::atomic<SlotMask> waiting_{0};
  std::atomic<SlotMask> finished_{0};
  sem_t wakeups_{};
};

}  // namespace

Result<std::unique_ptr<io::Disk>> make_thread_disk(const std::filesystem::path& path,
                                                   Doorbell& doorbell) {
  Result<std::unique_ptr<io::Folder>> folder = open_folder(path);
  if (!folder) return folder.error();
  auto disk = std::make_unique<ThreadDisk>(std::move(*folder), doorbell);
  if (Result<> started = disk->start_workers(); !started) return started.error();
  return {std::move(disk)};
}

}  // namespace switchyard::disk
