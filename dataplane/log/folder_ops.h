// What recovery and repair both do to a folder. It blocks.
#pragma once

#include <fmt/format.h>

#include "dataplane/log/folder_scan.h"
#include "dataplane/log/health.h"

namespace switchyard::log {

// A folder whose first error ends the work.
class FolderOps {
 public:
  explicit FolderOps(io::Folder& folder) : folder_(folder) {}

  io::Folder& folder() const { return folder_; }
  const std::optional<Error>& error() const { return error_; }
  void fail(Error error) {
    if (!error_) error_ = std::move(error);
  }
  // The file whose damage was the error, if that was it.
  const std::string& damaged_file() const { return damaged_file_; }
  void fail(const FileFault& fault) {
    if (!error_) damaged_file_ = fault.file;
    fail(Error{describe(fault, folder_.path_of(""))});
  }

  void check(const FileView& view) {
    if (view.error()) fail(*view.error());
  }

  std::string read(const std::string& file, std::uint64_t offset, std::uint64_t size) {
    Result<std::string> bytes = read_bytes(folder_, file, offset, size);
    if (!bytes) fail(bytes.error());
    return bytes ? std::move(*bytes) : std::string();
  }
  void write(const std::string& file, std::uint64_t offset, Bytes bytes) {
    if (!error_) check("write", file, folder_.write(file, offset, bytes));
  }
  // False if the disk has no room for it. That does not end the work.
  bool write_if_room(const std::string& file, std::uint64_t offset, Bytes bytes) {
    const int error = error_ ? 0 : folder_.write(file, offset, bytes);
    if (!is_lack_of_room(error)) {
      check("write", file, error);
      return true;
    }
    if (!lack_of_room_) lack_of_room_ = failure("write", file, error);
    return false;
  }
  // The first write that found none.
  const std::optional<Error>& lack_of_room() const { return lack_of_room_; }
  void truncate(const std::string& file, std::uint64_t size) {
    if (!error_) check("cut", file, folder_.truncate(file, size));
  }
  void remove(const std::string& file) {
    if (!error_) check("remove", file, folder_.remove(file));
  }
  void sync(const std::string& file) {
    if (!error_) check("sync", file, folder_.sync(file));
  }
  void sync_names() {
    if (!error_) check("sync", "", folder_.sync_names());
  }
  std::string remark(const FileFault& torn) const {
    return fmt::format("cut off a torn tail of {} at offset {}", folder_.path_of(torn.file),
                       torn.offset);
  }

 private:
  Error failure(const char* action, const std::string& file, int error) const {
    return system_error(fmt::format("cannot {} {}", action, folder_.path_of(file)), error);
  }
  void check(const char* action, const std::string& file, int error) {
    if (error != 0) fail(failure(action, file, error));
  }

  io::Folder& folder_;
  std::optional<Error> error_;
  std::optional<Error> lack_of_room_;
  std::string damaged_file_;
};

// For each log that did not fit on the disk, the first position that could not be written.
using Shortfalls = std::map<Name, std::uint64_t>;

// Writes these chunks of one run to their segments. It reads each journal in order, a window at a
// time, however many logs share it.
Shortfalls replay(FolderOps& ops, std::vector<const JournalChunk*> chunks);

}  // namespace switchyard::log
