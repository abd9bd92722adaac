#include "control/store/data_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/random.h>

#include <array>
#include <cerrno>

#include "control/common/text_file.h"
#include "control/common/whole_file.h"

namespace switchyard {
namespace {

Result<> create_token(const std::filesystem::path& path) {
  std::array<unsigned char, 32> secret{};
  if (getentropy(secret.data(), secret.size()) != 0)
    return system_error("cannot write " + path.string(), errno);
  return DataFolder::write_file(path, fmt::format("{:02x}\n", fmt::join(secret, "")));
}

Result<std::string> read_token(const std::filesystem::path& path) {
  Result<std::string> content = read_whole_file(path, 1);
  if (!content) return content;
  if (std::optional<std::string> token = token_in(*content)) return *token;
  return Error{path.string() + " must hold one word of ASCII; delete it to have a new token made"};
}

std::string cannot_use(const std::filesystem::path& path) {
  return "cannot use the data folder " + path.string();
}

// Gives an error number, or 0.
int try_lock(const std::filesystem::path& path, Descriptor& folder) {
  folder = Descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return folder && flock(folder.get(), LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
}

bool has_file(const std::filesystem::path& folder, const char* name) {
  return ::access((folder / name).c_str(), F_OK) == 0;
}

}  // namespace

Result<Descriptor> DataFolder::lock(const std::filesystem::path& path) {
  Descriptor folder;
  const int error = try_lock(path, folder);
  if (error == EWOULDBLOCK) {
    return Error{cannot_use(path) +
                 ": another broker holds it, or a storage tool; stop that one, or choose another "
                 "--data-dir"};
  }
  if (error != 0) return system_error(cannot_use(path), error);
  return folder;
}

Result<> DataFolder::write_file(const std::filesystem::path& path, std::string_view text) {
  const std::string draft = path.string() + ".new";
  unlink(draft.c_str());
  const Descriptor folder(::open(path.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file || write(file.get(), text.data(), text.size()) != std::ssize(text) ||
      fsync(file.get()) != 0 || rename(draft.c_str(), path.c_str()) != 0 ||
      fsync(folder.get()) != 0)
    return system_error("cannot write " + path.string(), errno);
  return {};
}

bool DataFolder::is_held(const std::filesystem::path& path) {
  Descriptor folder;
  return try_lock(path, folder) == EWOULDBLOCK;
}

Result<> DataFolder::check_finished(const std::filesystem::path& path) {
  if (!has_file(path, kUnfinished)) return {};
  return Error{cannot_use(path) +
               ": a backup or a restore into it did not finish; empty it, and run that again"};
}

Result<> DataFolder::check_usable(const std::filesystem::path& path) {
  if (const Result<> finished = check_finished(path); !finished) return finished.error();
  if (!has_file(path, kManifest)) return {};
  return Error{cannot_use(path) + ": it is a backup; bring it back with `switchyard restore`"};
}

Result<DataFolder> DataFolder::open(const std::filesystem::path& path) {
  std::error_code failure;
  if (std::filesystem::create_directories(path, failure)) {
    std::filesystem::permissions(path, std::filesystem::perms::owner_all, failure);
  }
  if (failure) return system_error(cannot_use(path), failure.value());

  DataFolder folder;
  Result<Descriptor> locked = lock(path);
  if (!locked) return locked.error();
  folder.lock_ = std::move(*locked);
  if (const Result<> usable = check_usable(path); !usable) return usable.error();

  const std::filesystem::path token_path = path / kToken;
  if (!std::filesystem::exists(token_path, failure)) {
    if (const Result<> created = create_token(token_path); !created) return created.error();
  }
  Result<std::string> token = read_token(token_path);
  if (!token) return token.error();
  folder.admin_token_ = std::move(*token);
  return folder;
}

}  // namespace switchyard
