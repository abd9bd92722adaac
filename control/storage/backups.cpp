#include "control/storage/backups.h"

#include <pthread.h>

#include "control/common/refusal.h"
#include "control/storage/failure.h"
#include "control/storage/spools.h"

namespace switchyard::storage {

Json Backups::State::describe() const {
  return Json::Object{{"state", name},  {"path", path}, {"bytes_done", bytes_done},
                      {"bytes", bytes}, {"time", time}, {"error", error}};
}

Json Backups::status() const {
  const std::lock_guard lock(mutex_);
  return state_.describe();
}

Json Backups::start(const std::filesystem::path& to) {
  if (!to.is_absolute())
    throw Refusal(Status::invalid, "it must be an absolute path, on the broker's machine", "path");
  const std::lock_guard lock(mutex_);
  if (state_.is_running())
    throw Refusal(Status::conflict, "a backup to " + *state_.path + " is under way");
  std::unique_ptr<Copy> copy;
  try {
    copy = std::make_unique<Copy>(data_, to);
  } catch (const std::runtime_error& failure) {
    throw Refusal(Status::invalid, failure.what(), "path");
  }
  thread_ = std::jthread([this, copy = std::move(copy)]() mutable { run(std::move(copy)); });
  state_ = {"cutting", to};
  return state_.describe();
}

void Backups::run(std::unique_ptr<Copy> copy) {
  pthread_setname_np(pthread_self(), "backup");
  const OnProgress progress = [this](std::string_view stage, std::uint64_t done,
                                     std::uint64_t total) {
    if (broker_.is_stopping()) throw Failure("the broker is stopping");
    const std::lock_guard lock(mutex_);
    state_ = {std::string(stage), std::move(state_.path), done, total};
  };
  State last;
  try {
    const Manifest manifest = fill(*copy, progress);
    last = {"done", {}, manifest.bytes(), manifest.bytes(), manifest.time};
  } catch (const std::exception& failure) {
    last = {.name = "failed", .error = failure.what()};
  }
  copy.reset();  // Whoever hears that it has ended may take the folder's lock.
  const std::lock_guard lock(mutex_);
  last.path = std::move(state_.path);
  state_ = std::move(last);
}

Manifest Backups::fill(Copy& copy, const OnProgress& progress) {
  copy.add_token();
  // The database's streams and subscriptions must be those of the cut.
  auto hold = streams_.hold();
  // No message leaves a spool meanwhile for a session whose copy of it would miss the cut.
  std::optional<links::LinkService::Pause> pause(links_);
  const WallTime time = wall_time_now();
  std::unique_ptr<LogCut> cut = must(broker_.cut_log());
  copy.add_database(true);
  hold.unlock();
  // The log takes no piece of such a file twice, so the copy may have some in both.
  copy.add_files(old_spool_files(data_), false, progress);
  pause.reset();

  must(cut->await_files());
  std::vector<Manifest::File> files;
  for (const auto& [name, size] : cut->segments()) files.push_back({in_log(name), size});
  copy.add_files(files, false, progress);
  copy.add_text(in_log(cut->journal_name()), cut->journal());
  cut.reset();
  return copy.finish_backup(time, progress);
}

}  // namespace switchyard::storage
