#include "control/storage/manifest.h"

#include <fmt/core.h>

#include <charconv>

#include "control/common/field.h"
#include "control/common/whole_file.h"
#include "control/links/migration/links_db.h"
#include "control/storage/failure.h"
#include "control/store/data_folder.h"

namespace switchyard::storage {
namespace {

constexpr std::uint32_t kManifestVersion = 2;  // Version 1 never has the links' files.
constexpr std::size_t kHashedBlock = kMiB;     // Part of the format.
constexpr std::size_t kLargestManifestMiB = 256;

// So a manifest cannot make a restore write anywhere else.
bool is_of_a_data_folder(Bytes name) {
  if (name == DataFolder::kToken || name == DataFolder::kDatabase ||
      name == links::LinksDb::kFile || name == links::LinksDb::kJournalFile)
    return true;
  const std::string prefix = std::string(DataFolder::kLog) + '/';
  return name.starts_with(prefix) && (log::SegmentFile::parse(name.substr(prefix.size())) ||
                                      log::JournalFile::parse(name.substr(prefix.size())));
}

Manifest::File parse_file(const Field& field) {
  Manifest::File file{field.at("name").text()};
  if (!is_of_a_data_folder(file.name)) field.at("name").refuse("no data folder has such a file");
  const auto* const size = field.at("size").value().as<std::int64_t>();
  if (size == nullptr || *size < 0) field.at("size").refuse("it must be a count of bytes");
  file.size = *size;
  const std::string& hash = field.at("hash").text();
  if (std::from_chars(hash.data(), &hash[hash.size()], file.hash, 16).ptr != &hash[hash.size()])
    field.at("hash").refuse("it must be hexadecimal");
  return file;
}

}  // namespace

Manifest Manifest::read(const std::filesystem::path& backup) {
  const std::filesystem::path path = backup / DataFolder::kManifest;
  const std::string text = must(read_whole_file(path, kLargestManifestMiB));
  try {
    const Json document = Json::parse(text);
    const Field root(document);
    if (const auto version = root.at("version").whole_number(UINT32_MAX);
        version > kManifestVersion) {
      throw Failure(
          fmt::format("{} has version {}, and this program reads up to {}: use a newer Switchyard",
                      path.string(), version, kManifestVersion));
    }
    Manifest manifest{root.at("time").text()};
    for (const Field& item : root.at("files").items(Json::kMostValues))
      manifest.files.push_back(parse_file(item));
    return manifest;
  } catch (const Refusal& refusal) {
    throw Failure(fmt::format("{} is damaged: {}", path.string(), refusal.what()));
  }
}

std::string Manifest::text() const {
  Json::Array items;
  for (const File& file : files) {
    items.emplace_back(Json::Object{
        {"name", file.name}, {"size", file.size}, {"hash", fmt::format("{:016x}", file.hash)}});
  }
  const Json::Object document{{"version", kManifestVersion}, {"time", time}, {"files", items}};
  return Json(document).dump() + '\n';
}

std::uint64_t Manifest::bytes() const {
  std::uint64_t total = 0;
  for (const File& file : files) total += file.size;
  return total;
}

Manifest::File read_blocks(io::Folder& folder, const std::string& name, std::uint64_t size,
                           const std::function<void(std::uint64_t, Bytes)>& visit) {
  Manifest::File file{name};
  for (std::string buffer; file.size < size;) {
    buffer.resize(std::min(size - file.size, kHashedBlock));
    std::span<char> block = buffer;
    check(folder.read(name, file.size, block), "read", folder.path_of(name));
    if (block.empty()) break;
    visit(file.size, {block.data(), block.size()});
    file.hash = hash_of({block.data(), block.size()}, file.hash);
    file.size += block.size();
  }
  return file;
}

}  // namespace switchyard::storage
