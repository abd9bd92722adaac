#include "control/cli/lint_command.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "control/catalog/asyncapi_document.h"
#include "control/common/text_file.h"
#include "control/lint/documents.h"
#include "control/remote/table.h"

namespace switchyard {
namespace {

using Subjects = std::vector<lint::Subject>;

constexpr std::size_t kLargestLintedFileMiB = 32;
constexpr std::size_t kMostTopicsInAFile = 1'000'000;

Result<Subjects> read_subjects(const std::string& path) {
  Result<std::string> text = read_text_file(path, kLargestLintedFileMiB, read_whole_input);
  if (!text) return text.error();
  if (!looks_like_asyncapi(*text)) {
    Result<Subjects> list = lint::read_list(*text, kMostTopicsInAFile);
    return list ? std::move(list) : Error{path + ':' + list.error().message};
  }
  try {
    Subjects subjects;
    for (std::string& address : asyncapi_addresses(*text)) subjects.push_back({std::move(address)});
    return subjects;
  } catch (const Refusal& refusal) {
    return Error{path + ": " + refusal.what()};
  }
}

Result<Subjects> gather_subjects(const LintRequest& request) {
  if (request.topics.empty() && request.files.empty() && request.subscriptions.empty())
    return Error{"give a topic or --file (see --help)"};
  if (request.options.profile != lint::Profile::dotted &&
      !(request.subscriptions.empty() && request.environments.empty())) {
    return Error{"--subscription and --environment need --profile dotted"};
  }
  Subjects subjects;
  for (const std::string& topic : request.topics) subjects.push_back({topic});
  for (const std::string& name : request.subscriptions)
    subjects.push_back(lint::subscription(name));
  for (const std::string& path : request.files) {
    Result<Subjects> more = read_subjects(path);
    if (!more) return more.error();
    std::ranges::move(*more, std::back_inserter(subjects));
  }
  return subjects;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string as_text(const std::vector<lint::Finding>& findings, std::size_t subjects) {
  std::string text;
  std::array<std::size_t, lint::kSeverityNames.size()> counts{};
  const std::string* last_topic = nullptr;
  for (const lint::Finding& finding : findings) {
    if (last_topic == nullptr || *last_topic != finding.topic)
      text += (last_topic == nullptr ? "" : "\n") + remote::printable(finding.topic) + '\n';
    last_topic = &finding.topic;
    const auto severity = static_cast<std::size_t>(severity_of(finding.rule));
    ++counts.at(severity);
    text += fmt::format("  {} {}: {}\n    fix: {}\n", lint::kSeverityNames.at(severity),
                        name_of(finding.rule), remote::printable(finding.message),
                        remote::printable(finding.fix));
  }
  if (findings.empty()) return fmt::format("{}: no findings\n", counted(subjects, "name"));
  return fmt::format("{}\n{}: {}, {}, {}\n", text, counted(subjects, "name"),
                     counted(counts[2], "error"), counted(counts[1], "warning"),
                     counted(counts[0], "hint"));
}

int fail_to_lint(const Error& error) {
  fmt::print(stderr, "switchyard: {}\n", remote::printable(error.message));
  return 2;
}

}  // namespace

int run_lint(const LintRequest& request) {
  Result<Subjects> subjects = gather_subjects(request);
  if (!subjects) return fail_to_lint(subjects.error());
  lint::Options options = request.options;
  if (!request.environments.empty()) options.environments = request.environments;
  const std::vector<lint::Finding> findings = lint::check(*subjects, options);
  const std::string output = request.wants_json ? lint::report(findings).dump() + '\n'
                                                : as_text(findings, subjects->size());
  if (std::fwrite(output.data(), 1, output.size(), stdout) != output.size() ||
      std::fflush(stdout) != 0) {
    return fail_to_lint(system_error("cannot write the output", errno));
  }
  const auto is_hint = [](const lint::Finding& finding) {
    return severity_of(finding.rule) == lint::Severity::hint;
  };
  return std::ranges::all_of(findings, is_hint) ? 0 : 1;
}

}  // namespace switchyard
