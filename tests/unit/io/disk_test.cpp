// The real folder, and both real disks against the rules that the log relies on.
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <deque>

#include "dataplane/disk/folder.h"
#include "dataplane/disk/thread_disk.h"
#include "dataplane/disk/uring_disk.h"
#include "tests/unit/scratch_folder.h"

namespace switchyard {
namespace {

using io::DiskJob;

std::string contents_of(const std::string& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST(RealFolder, IsMadeForItsOwnerOnly) {
  using std::filesystem::perms;
  const ScratchFolder scratch;
  const auto folder = std::move(*disk::open_folder(scratch / "data/log/"));
  ASSERT_EQ(folder->write("a", 0, "abc"), 0);
  EXPECT_EQ(std::filesystem::status(scratch / "data").permissions(), perms::owner_all);
  EXPECT_EQ(std::filesystem::status(scratch / "data/log").permissions(), perms::owner_all);
  EXPECT_EQ(std::filesystem::status(folder->path_of("a")).permissions(),
            perms::owner_read | perms::owner_write);
  EXPECT_THAT(disk::open_folder(folder->path_of("a")).error().message,
              ::testing::EndsWith("log/a: Not a directory"));
}

TEST(RealFolder, ListsItsFilesAndCutsThem) {
  const ScratchFolder scratch;
  const auto folder = std::move(*disk::open_folder(scratch / ""));
  std::filesystem::create_directory(scratch / "lost+found");
  scratch.write("a", "abcdef");
  EXPECT_EQ(folder->truncate("a", 2), 0);
  EXPECT_EQ(folder->truncate("b", 2), ENOENT);
  EXPECT_THAT(*folder->list(), ::testing::ElementsAre(::testing::FieldsAre("a", 2)));
}

class RealDisk : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    auto made = (GetParam() == "uring" ? disk::make_uring_disk : disk::make_thread_disk)(
        scratch_ / "", doorbell_);
    if (!made) GTEST_SKIP() << made.error().message;
    disk_ = std::move(*made);
  }

  // Sleeps as a shard does, so a lost wake-up fails the test.
  void await(std::size_t jobs) {
    while ((jobs -= disk_->collect().size()) != 0) {
      doorbell_.arm();
      const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
      if (!disk_->has_finished_jobs()) doorbell_.wait(std::chrono::seconds(60));
      doorbell_.disarm();
      ASSERT_LT(std::chrono::steady_clock::now(), deadline);
    }
  }

  DiskJob run(DiskJob job) {
    disk_->start(job);
    await(1);
    return job;
  }

  DiskJob store(const std::string& file, std::string bytes) {
    return run({DiskJob::Kind::write, file, 0, bytes, true});
  }

  ScratchFolder scratch_;
  Doorbell doorbell_;
  std::unique_ptr<io::Disk> disk_;
};

TEST_P(RealDisk, DoesEachKindOfJob) {
  using enum DiskJob::Kind;
  using namespace std::string_literals;
  struct Row {
    DiskJob::Kind kind;
    std::string file;
    std::uint64_t offset;
    std::string bytes;
    int error;
    std::string bytes_after, file_after;
  };
  const Row rows[] = {
      {read, "a", 0, "..", ENOENT, "..", ""},
      {write, "a", 0, "", 0, "", ""},
      {read, "a", 0, "..", 0, "", ""},
      {write, "a", 0, "abcdef", 0, "abcdef", "abcdef"},
      {write, "a", 4, "XYZ", 0, "XYZ", "abcdXYZ"},
      {write, "a", 0, "", 0, "", "abcdXYZ"},
      {read, "a", 1, "...", 0, "bcd", "abcdXYZ"},
      {read, "a", 5, ".....", 0, "YZ", "abcdXYZ"},
      {read, "a", 99, ".", 0, "", "abcdXYZ"},
      {truncate, "a", 3, "", 0, "", "abc"},
      {truncate, "b", 3, "", ENOENT, "", ""},
      {remove, "a", 0, "", 0, "", ""},
      {remove, "a", 0, "", 0, "", ""},
      {read, "a", 0, "..", ENOENT, "..", ""},
      {write, "a", 2, "new", 0, "new", "\0\0new"s},
      {write, "no/a", 0, "x", ENOENT, "x", ""},
      {write, std::string(5000, 'a'), 0, "x", ENAMETOOLONG, "x", ""},
      {remove, "a", 0, "", 0, "", ""},
  };
  for (const int syncs : {0, 1, 2, 3}) {
    for (const Row& row : rows) {
      SCOPED_TRACE(::testing::Message() << "row " << &row - rows << ", syncs " << syncs);
      std::string bytes = row.bytes;
      const DiskJob job = run({row.kind, row.file, row.offset, bytes,
                               (syncs & 1) != 0 && row.kind != remove, (syncs & 2) != 0});
      EXPECT_EQ(job.error, row.error);
      EXPECT_FALSE(job.sync_failed);
      EXPECT_EQ(Bytes(job.bytes.data(), job.bytes.size()), row.bytes_after);
      EXPECT_EQ(contents_of(scratch_ / row.file), row.file_after);
    }
  }
}

TEST_P(RealDisk, TellsAFailedSyncFromAFailedWrite) {
  // One of these takes no bytes, and the other cannot be synced.
  std::filesystem::create_symlink("/dev/full", scratch_ / "full");
  std::filesystem::create_symlink("/dev/null", scratch_ / "null");
  const DiskJob full = store("full", "x");
  EXPECT_EQ(std::pair(full.error, full.sync_failed), std::pair(ENOSPC, false));
  std::string bytes = "x";
  const DiskJob unsynced = run({DiskJob::Kind::write, "null", 0, bytes, true, true});
  EXPECT_EQ(std::pair(unsynced.error, unsynced.sync_failed), std::pair(EINVAL, true));
}

TEST_P(RealDisk, DoesNotTakeAShortWriteForAWholeOne) {
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit low{5000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &low);
  const DiskJob job = store("a", std::string(9000, 'x'));
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(std::pair(job.error, job.sync_failed), std::pair(EFBIG, false));
  EXPECT_EQ(contents_of(scratch_ / "a").size(), 5000);
}

TEST_P(RealDisk, RunsFullBatchesOverMoreFilesThanItKeepsOpen) {
  constexpr std::size_t kFiles = 3 * io::Disk::kMostJobs;
  for (const auto kind : {DiskJob::Kind::write, DiskJob::Kind::read, DiskJob::Kind::remove}) {
    std::deque<std::string> bytes;
    std::deque<DiskJob> jobs;
    for (std::size_t index = 0; index < kFiles; ++index) {
      bytes.emplace_back(20'000, kind == DiskJob::Kind::write ? static_cast<char>(index) : '.');
      disk_->start(jobs.emplace_back(DiskJob{kind, std::to_string(index), 0, bytes.back()}));
      if (jobs.size() % io::Disk::kMostJobs == 0) await(io::Disk::kMostJobs);
    }
    for (std::size_t index = 0; index < kFiles; ++index) {
      EXPECT_EQ(jobs[index].error, 0);
      EXPECT_TRUE(kind != DiskJob::Kind::read ||
                  bytes[index] == std::string(20'000, static_cast<char>(index)));
    }
  }
  EXPECT_TRUE(std::filesystem::is_empty(scratch_ / ""));
}

TEST_P(RealDisk, LetsGoOfARemovedFile) {
  store("a", "x");
  const Descriptor watcher(inotify_init());
  ASSERT_GE(inotify_add_watch(watcher.get(), (scratch_ / "a").c_str(), IN_DELETE_SELF), 0);
  run({DiskJob::Kind::remove, "a"});
  pollfd freed{watcher.get(), POLLIN, 0};
  EXPECT_EQ(TEMP_FAILURE_RETRY(poll(&freed, 1, 60'000)), 1);
}

TEST_P(RealDisk, ForgetsAbandonedJobs) {
  std::string bytes(kMiB, 'x');
  DiskJob begun{DiskJob::Kind::write, "a", 0, bytes, true};
  DiskJob late{DiskJob::Kind::write, "b", 0, bytes, true};
  disk_->start(begun);
  disk_->collect();
  disk_->start(late);
  disk_->abandon();
  EXPECT_EQ(contents_of(scratch_ / "a").size(), kMiB);
  EXPECT_FALSE(disk_->has_finished_jobs());
  EXPECT_TRUE(disk_->collect().empty());
  EXPECT_EQ(store("c", "x").error, 0);
}

INSTANTIATE_TEST_SUITE_P(Concurrent, RealDisk, ::testing::Values("uring", "threads"),
                         [](const auto& row) { return row.param; });

}  // namespace
}  // namespace switchyard
