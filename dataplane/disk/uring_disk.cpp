#include "dataplane/disk/uring_disk.h"

#include <fcntl.h>
#include <liburing.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <thread>

#include "dataplane/disk/folder.h"

namespace switchyard::disk {
namespace {

using io::DiskJob;

// A job takes those of these steps that it needs, in this order. Closing is no job's.
enum class Step : std::uint8_t { open, transfer, sync, unlink, sync_names, done, close };

// A direct descriptor, and the job that is using it.
struct Slot {
  std::string file;  // What it holds open, if anything.
  bool is_busy = false;
  bool must_close = false;
  std::uint64_t last_use = 0;
  DiskJob* job = nullptr;
  std::size_t transferred = 0;
};

// io_uring cannot truncate before Linux 6.9. That is rare enough for a thread each, one at a time.
class Truncation {
 public:
  bool is_idle() const { return job_ == nullptr; }
  // Seq_cst, as the doorbell needs.
  bool is_done() const { return is_done_.load(); }
  void begin(DiskJob& job, io::Folder& folder, Doorbell& doorbell) {
    job_ = &job;
    thread_ = std::jthread([this, &folder, &doorbell] {
      const cpu_set_t cpus = worker_cpus();
      sched_setaffinity(0, sizeof cpus, &cpus);
      io::perform(*job_, folder);
      is_done_.store(true);
      doorbell.ring();
    });
  }
  DiskJob* end() {
    thread_.join();
    is_done_.store(false);
    return std::exchange(job_, nullptr);
  }

 private:
  DiskJob* job_ = nullptr;
  std::atomic<bool> is_done_{false};
  std::jthread thread_;
};

// Opening, transferring and syncing go to the kernel as one chain, which gives one completion: that
// of the first request to fail or fall short, or else of the last. The kernel does not count an
// error of fsync or unlinkat as a failure, and would hide it, so those always end their chain.
class UringDisk final : public io::Disk {
 public:
  UringDisk(Descriptor directory, std::unique_ptr<io::Folder> folder, Doorbell& doorbell)
      : directory_(std::move(directory)), folder_(std::move(folder)), doorbell_(doorbell) {
    waiting_.reserve(kMostJobs);
    finished_.reserve(kMostJobs);
  }

  ~UringDisk() override {
    if (!is_open_) return;
    abandon();
    io_uring_queue_exit(&ring_);
  }

  // Without deferred task work, completions arrive though the shard never enters this ring.
  int set_up() {
    int result = io_uring_queue_init(kEntries, &ring_, IORING_SETUP_SUBMIT_ALL);
    is_open_ = result == 0;
    if (result == 0) result = io_uring_register_files_sparse(&ring_, kSlots);
    if (result == 0) result = io_uring_register_eventfd(&ring_, doorbell_.descriptor());
    // Syncs could take up all of the default, four workers a CPU.
    std::array<unsigned, 2> bounded_and_unbounded = {kSlots, 0};
    if (result == 0)
      result = io_uring_register_iowq_max_workers(&ring_, bounded_and_unbounded.data());
    // If this is refused, the workers may use any CPU of the cpuset.
    const cpu_set_t cpus = worker_cpus();
    if (result == 0) io_uring_register_iowq_aff(&ring_, sizeof cpus, &cpus);
    return -result;
  }

  void start(DiskJob& job) override {
    SWITCHYARD_ASSERT(++jobs_ <= kMostJobs);
    job.error = 0;
    job.sync_failed = false;
    waiting_.push_back(&job);
  }

  std::span<DiskJob* const> collect() override {
    finished_.clear();
    if (jobs_ == 0 && busy_slots_ == 0) return {};
    while (io_uring_cq_ready(&ring_) != 0) {
      io_uring_cqe* entry = nullptr;
      io_uring_peek_cqe(&ring_, &entry);
      const std::uint64_t tag = entry->user_data;
      const int result = entry->res;
      io_uring_cqe_seen(&ring_, entry);
      complete(slots_[tag >> 8], static_cast<Step>(tag), result);
    }
    if (truncation_.is_done()) finished_.push_back(truncation_.end());
    std::erase_if(waiting_, [this](DiskJob* job) { return begin(*job); });
    // What the kernel has no memory for stays in the queue, for the next call.
    if (io_uring_sq_ready(&ring_) != 0) io_uring_submit(&ring_);
    jobs_ -= finished_.size();
    return finished_;
  }

  bool has_finished_jobs() const override {
    return io_uring_cq_ready(&ring_) != 0 || io_uring_sq_ready(&ring_) != 0 ||
           truncation_.is_done() || (!waiting_.empty() && busy_slots_ < kSlots);
  }

  void abandon() override {
    jobs_ -= waiting_.size();
    waiting_.clear();
    if (!truncation_.is_idle()) jobs_ -= truncation_.end() != nullptr ? 1 : 0;
    for (collect(); busy_slots_ != 0; collect()) io_uring_submit_and_wait(&ring_, 1);
  }

 private:
  static constexpr unsigned kSlots = 40;  // Some may be closing while every job has one.
  static constexpr unsigned kEntries = 128;
  static constexpr std::size_t kLongestTransfer = 1024 * kMiB;
  static_assert(kSlots > kMostJobs && kEntries >= 3 * kSlots);

  // An idle slot that has the file open, or else the one that has been idle for longest.
  Slot* choose_slot(const std::string& file) {
    Slot* oldest = nullptr;
    for (Slot& slot : slots_) {
      if (slot.is_busy) continue;
      if (slot.file == file) return &slot;
      if (oldest == nullptr || slot.last_use < oldest->last_use) oldest = &slot;
    }
    return oldest;
  }

  bool begin(DiskJob& job) {
    if (job.kind == DiskJob::Kind::truncate) {
      if (!truncation_.is_idle()) return false;
      truncation_.begin(job, *folder_, doorbell_);
      return true;
    }
    Slot* const slot = choose_slot(job.file);
    if (slot == nullptr) return false;
    occupy(*slot);
    slot->job = &job;
    slot->transferred = 0;
    if (job.kind == DiskJob::Kind::remove) {
      issue(*slot, Step::unlink);
    } else {
      slot->last_use = ++uses_;
      issue(*slot, slot->file == job.file ? step_after(*slot, Step::open) : Step::open);
    }
    return true;
  }

  static Step step_after(const Slot& slot, Step step) {
    const DiskJob& job = *slot.job;
    if (step < Step::transfer && slot.transferred < job.bytes.size()) return Step::transfer;
    if (step < Step::sync && job.syncs) return Step::sync;
    return step < Step::sync_names && job.syncs_names ? Step::sync_names : Step::done;
  }

  void issue(Slot& slot, Step step) {
    if (step == Step::done) return finish(slot, 0);
    io_uring_sqe* const entry = io_uring_get_sqe(&ring_);
    SWITCHYARD_ASSERT(entry != nullptr);
    const auto index = static_cast<unsigned>(&slot - slots_.data());
    const bool links = prepare(entry, slot, index, step);
    entry->user_data = std::uint64_t{index} << 8 | static_cast<std::uint8_t>(step);
    entry->flags |= IOSQE_ASYNC;
    if (!links || step_after(slot, step) > Step::sync) return;
    entry->flags |= IOSQE_IO_LINK | IOSQE_CQE_SKIP_SUCCESS;
    issue(slot, step_after(slot, step));
  }

  // Says whether the next step may be linked to this one.
  bool prepare(io_uring_sqe* entry, Slot& slot, unsigned index, Step step) {
    const DiskJob* const job = slot.job;
    const int direct = static_cast<int>(index);
    switch (step) {
      case Step::open:
        // This also closes, on the worker, what the slot held.
        slot.file = job->file;
        io_uring_prep_openat_direct(entry, directory_.get(), job->file.c_str(),
                                    job->kind == DiskJob::Kind::write ? O_RDWR | O_CREAT : O_RDWR,
                                    kFileMode, index);
        return true;
      case Step::transfer: {
        const std::span<char> rest = job->bytes.subspan(slot.transferred);
        io_uring_prep_rw(job->kind == DiskJob::Kind::write ? IORING_OP_WRITE : IORING_OP_READ,
                         entry, direct, rest.data(),
                         static_cast<unsigned>(std::min(rest.size(), kLongestTransfer)),
                         job->offset + slot.transferred);
        entry->flags |= IOSQE_FIXED_FILE;
        return rest.size() <= kLongestTransfer;
      }
      case Step::sync:
        io_uring_prep_fsync(entry, direct, IORING_FSYNC_DATASYNC);
        entry->flags |= IOSQE_FIXED_FILE;
        break;
      case Step::unlink:
        io_uring_prep_unlinkat(entry, directory_.get(), job->file.c_str(), 0);
        break;
      case Step::sync_names: io_uring_prep_fsync(entry, directory_.get(), 0); break;
      case Step::close: io_uring_prep_close_direct(entry, index); break;
      case Step::done: SWITCHYARD_ASSERT(false);
    }
    return false;
  }

  void complete(Slot& slot, Step step, int result) {
    if (step == Step::close) return vacate(slot);
    DiskJob& job = *slot.job;
    if (result == -EINTR) return issue(slot, step);
    if (step == Step::unlink) {
      close_all(job.file);
      if (result == -ENOENT) result = 0;
    }
    if (result < 0) {
      // After a failed open the slot still holds its last file, but no longer its name.
      if (step == Step::open) slot.must_close = true;
      job.sync_failed = (step == Step::sync || step == Step::sync_names) && result != -ECANCELED;
      return finish(slot, result == -ECANCELED ? EAGAIN : -result);
    }
    if (step != Step::transfer) return issue(slot, step_after(slot, step));
    if (result == 0 && job.kind == DiskJob::Kind::write) return finish(slot, EIO);
    if (result == 0) job.bytes = job.bytes.first(slot.transferred);
    slot.transferred += result;
    issue(slot, step_after(slot, Step::open));
  }

  void finish(Slot& slot, int error) {
    slot.job->error = error;
    finished_.push_back(std::exchange(slot.job, nullptr));
    vacate(slot);
  }

  // A removed file keeps its room on the disk for as long as it is open.
  void close_all(const std::string& file) {
    for (Slot& slot : slots_) {
      if (slot.file != file) continue;
      slot.must_close = true;
      if (slot.is_busy) continue;
      occupy(slot);
      vacate(slot);
    }
  }

  void occupy(Slot& slot) {
    slot.is_busy = true;
    ++busy_slots_;
  }

  void vacate(Slot& slot) {
    if (std::exchange(slot.must_close, false)) {
      slot.file.clear();
      slot.last_use = 0;
      return issue(slot, Step::close);
    }
    slot.is_busy = false;
    --busy_slots_;
  }

  const Descriptor directory_;
  const std::unique_ptr<io::Folder> folder_;
  Doorbell& doorbell_;
  Truncation truncation_;
  io_uring ring_{};
  bool is_open_ = false;
  std::array<Slot, kSlots> slots_;
  std::size_t busy_slots_ = 0;
  std::size_t jobs_ = 0;  // Started, and not yet collected.
  std::uint64_t uses_ = 0;
  std::vector<DiskJob*> waiting_;
  std::vector<DiskJob*> finished_;
};

}  // namespace

Result<std::unique_ptr<io::Disk>> make_uring_disk(const std::filesystem::path& path,
                                                  Doorbell& doorbell) {
  Result<Descriptor> directory = open_directory(path);
  if (!directory) return directory.error();
  Result<std::unique_ptr<io::Folder>> folder = open_folder(path);
  if (!folder) return folder.error();
  auto disk = std::make_unique<UringDisk>(std::move(*directory), std::move(*folder), doorbell);
  if (const int error = disk->set_up(); error != 0)
    return system_error("cannot set up io_uring for the disk", error);
  return {std::move(disk)};
}

}  // namespace switchyard::disk
