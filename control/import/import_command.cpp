#include "control/import/import_command.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "control/import/equal_rules.h"
#include "control/import/mosquitto_conf.h"

namespace switchyard::import {
namespace {

namespace fs = std::filesystem;

// As in Mosquitto: its files that end in .conf, by name whatever the case, and no deeper.
Result<> include_folder(const SourceLine& line, const fs::path& folder,
                        std::vector<SourceLine>& all, Remarks& remarks) {
  std::error_code failure;
  std::map<std::pair<std::string, std::string>, fs::path> files;
  for (const fs::path& path : fs::directory_iterator(folder, failure)) {
    if (path.extension() == ".conf")
      files[{lower_case(path.filename().string()), path.filename()}] = path;
  }
  if (failure)
    return line.error(system_error("cannot read " + folder.string(), failure.value()).message);
  for (const auto& [order, path] : files) {
    Result<std::vector<SourceLine>> lines = read_lines(path);
    if (!lines) return lines.error();
    for (SourceLine& each : *lines) {
      if (std::string_view text = each.text; take_word(text) == "include_dir") {
        remarks.push_back(each.place + ": Mosquitto ignores include_dir in an included file");
      } else {
        all.push_back(std::move(each));
      }
    }
  }
  return {};
}

Result<> read_conf(const fs::path& file, MosquittoConf& conf, Remarks& remarks) {
  Result<std::vector<SourceLine>> lines = read_lines(file);
  if (!lines) return lines.error();
  std::vector<SourceLine> all;
  for (const SourceLine& line : *lines) {
    std::string_view rest = line.text;
    if (take_word(rest) != "include_dir" || rest.empty()) {
      all.push_back(line);
    } else if (Result<> included = include_folder(line, conf.resolve(rest), all, remarks);
               !included) {
      return included;
    }
  }
  return conf.read(all);
}

// `named` is the line that names the file, if one does.
template <typename Parsed, typename Parse>
Result<> read_named(const std::optional<SourceLine>& named, std::optional<Parsed>& parsed,
                    Parse parse) {
  if (!named) return {};
  Result<std::vector<SourceLine>> lines = read_lines(named->text);
  if (!lines) return named->error(lines.error().message);
  Result<Parsed> result = parse(*lines);
  if (!result) return result.error();
  parsed = std::move(*result);
  return {};
}

Result<> write_new(const fs::path& path, std::string_view text, mode_t mode) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) return system_error("cannot create " + path.string(), errno);
  for (ssize_t written = 0; !text.empty(); text.remove_prefix(written)) {
    written = write(file.get(), text.data(), text.size());
    if (written >= 0) continue;
    const int cause = errno;
    unlink(path.c_str());
    return system_error("cannot write " + path.string(), cause);
  }
  return {};
}

void print_list(std::string_view heading, const Remarks& remarks) {
  if (!remarks.empty()) fmt::print("{}\n", heading);
  for (const std::string& remark : remarks) fmt::print("  {}\n", remark);
}

}  // namespace

Result<> import_mosquitto(const fs::path& file, const fs::path& output) {
  Remarks remarks;
  MosquittoConf conf(file.parent_path(), remarks);
  std::optional<Passwords> passwords;
  std::optional<Acl> acl;
  Result<> done = read_conf(file, conf, remarks);
  if (done)
    done = read_named(conf.password_file, passwords,
                      [&](auto& lines) { return parse_passwords(lines, remarks); });
  if (done) done = read_named(conf.acl_file, acl, parse_acl);
  if (!done) return done;
  Result<std::string> rules = equal_rules(passwords, acl, conf.policy, remarks);
  if (!rules) return rules.error();

  const fs::path settings_path = output / "switchyard.toml";
  const fs::path rules_path = output / "rules.json";
  std::error_code ignored;
  fs::create_directories(output, ignored);
  for (const fs::path& path : {settings_path, rules_path}) {
    if (fs::exists(path, ignored))
      return Error{path.string() + " exists: move it, or choose another --output"};
  }
  // The rules hold the password hashes.
  done = write_new(rules_path, *rules, 0600);
  if (done) done = write_new(settings_path, conf.as_toml(), 0644);
  if (!done) return done;

  fmt::print("Wrote {} and {}, with {} passwords.\n", settings_path.string(), rules_path.string(),
             passwords ? passwords->size() : 0);
  print_list("Not carried over:", remarks);
  print_list("These listeners are left out, since they would give more access than before:",
             conf.closed_listeners);
  print_list(
      "No client is admitted, since these may restrict access. Remove those that you can do "
      "without, and import again:",
      conf.closed_broker);
  return {};
}

}  // namespace switchyard::import
