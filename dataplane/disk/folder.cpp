#include "dataplane/disk/folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

namespace switchyard::disk {
namespace {

namespace fs = std::filesystem;

template <typename Call>
auto uninterrupted(Call call) {
  for (;;) {
    if (const auto result = call(); result >= 0 || errno != EINTR) return result;
  }
}

template <typename Call>
int error_of(Call call) {
  return uninterrupted(call) < 0 ? errno : 0;
}

Descriptor open_at(int folder, const char* name, int flags) {
  return Descriptor(
      uninterrupted([&] { return openat(folder, name, flags | O_CLOEXEC, kFileMode); }));
}

int create_durably(const fs::path& path) {
  if (access(path.c_str(), F_OK) == 0) return 0;
  if (errno != ENOENT) return errno;
  if (const int error = create_durably(path.parent_path()); error != 0) return error;
  if (mkdir(path.c_str(), kFolderMode) != 0 && errno != EEXIST) return errno;
  const Descriptor parent = open_at(AT_FDCWD, path.parent_path().c_str(), O_RDONLY | O_DIRECTORY);
  return parent ? error_of([&] { return fsync(parent.get()); }) : errno;
}

class RealFolder final : public io::Folder {
 public:
  RealFolder(fs::path path, Descriptor directory)
      : path_(std::move(path)), directory_(std::move(directory)) {}

  std::string path_of(const std::string& file) const override { return path_ / file; }

  Result<std::vector<Entry>> list() override {
    std::vector<Entry> entries;
    std::error_code failure;
    for (fs::directory_iterator next(path_, failure); !failure && next != fs::directory_iterator();
         next.increment(failure)) {
      struct stat status {};
      if (stat(next->path().c_str(), &status) != 0) {
        if (errno == ENOENT) continue;  // Another thread has just removed it.
        return system_error("cannot examine " + next->path().string(), errno);
      }
      if (S_ISREG(status.st_mode))
        entries.push_back({next->path().filename(), static_cast<std::uint64_t>(status.st_size)});
    }
    if (failure) return system_error("cannot list " + path_.string(), failure.value());
    return entries;
  }

  int read(const std::string& file, std::uint64_t offset, std::span<char>& into) override {
    const Descriptor opened = open(file, O_RDONLY);
    if (!opened) return errno;
    for (std::size_t done = 0; done < into.size();) {
      const ssize_t count = uninterrupted([&] {
        return pread(opened.get(), &into[done], into.size() - done, off_t(offset + done));
      });
      if (count < 0) return errno;
      if (count == 0) into = into.first(done);
      done += count;
    }
    return 0;
  }

  int write(const std::string& file, std::uint64_t offset, Bytes bytes) override {
    const Descriptor opened = open(file, O_WRONLY | O_CREAT);
    if (!opened) return errno;
    for (std::size_t done = 0; done < bytes.size();) {
      const ssize_t count = uninterrupted([&] {
        return pwrite(opened.get(), &bytes[done], bytes.size() - done, off_t(offset + done));
      });
      if (count <= 0) return count == 0 ? EIO : errno;
      done += count;
    }
    return 0;
  }

  int truncate(const std::string& file, std::uint64_t size) override {
    const Descriptor opened = open(file, O_WRONLY);
    return opened ? error_of([&] { return ftruncate(opened.get(), off_t(size)); }) : errno;
  }

  int remove(const std::string& file) override {
    return error_of([&] { return unlinkat(directory_.get(), file.c_str(), 0); });
  }

  // Linux tells a new descriptor of a failed writeback that no other has been told of.
  int sync(const std::string& file) override {
    const Descriptor opened = open(file, O_RDONLY);
    return opened ? error_of([&] { return fdatasync(opened.get()); }) : errno;
  }

  int sync_names() override {
    return error_of([&] { return fsync(directory_.get()); });
  }

 private:
  Descriptor open(const std::string& file, int flags) const {
    return open_at(directory_.get(), file.c_str(), flags);
  }

  const fs::path path_;
  const Descriptor directory_;
};

}  // namespace

Result<Descriptor> open_directory(const fs::path& path) {
  const std::string action = "cannot use the folder " + path.string();
  std::error_code failure;
  const fs::path absolute = fs::absolute(path, failure);
  if (const int error = failure ? failure.value() : create_durably(absolute); error != 0)
    return system_error(action, error);
  Descriptor directory = open_at(AT_FDCWD, path.c_str(), O_RDONLY | O_DIRECTORY);
  if (!directory) return system_error(action, errno);
  return directory;
}

Result<std::unique_ptr<io::Folder>> open_folder(const fs::path& path) {
  Result<Descriptor> directory = open_directory(path);
  if (!directory) return directory.error();
  return {std::make_unique<RealFolder>(path, std::move(*directory))};
}

}  // namespace switchyard::disk
