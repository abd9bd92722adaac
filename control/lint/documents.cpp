#include "control/lint/documents.h"

#include <fmt/core.h>

#include "control/common/text.h"
#include "control/common/text_file.h"

namespace switchyard::lint {

Result<std::vector<Subject>> read_list(std::string_view bytes, std::size_t most) {
  Result<Bytes> text = decode_text(bytes);
  if (!text) return text.error();
  std::vector<Subject> subjects;
  for (std::size_t number = 1; !text->empty(); ++number) {
    // Files that were joined have a byte-order mark on a later line.
    const Bytes line = trimmed(*without_byte_order_mark(take_line(*text)), " \t");
    if (line.empty() || line.starts_with("# ")) continue;
    if (line.size() > kLongestSubject)
      return Error{fmt::format("{}: a topic has at most {} bytes", number, kLongestSubject)};
    if (subjects.size() == most)
      return Error{fmt::format("{}: a file has at most {} topics", number, most)};
    subjects.push_back({std::string(line)});
  }
  return subjects;
}

Request read_request(const Field& body, std::size_t most_subjects) {
  body.allow_only({"topics", "subscriptions", "profile", "disable", "environments"});
  const auto items_of = [&](std::string_view name, std::size_t most) {
    const std::optional<Field> field = body.find(name);
    return field ? field->items(most) : std::vector<Field>();
  };
  Request request;
  Options& options = request.options;
  if (const auto profile = body.find("profile"))
    options.profile = static_cast<Profile>(profile->choice(kProfileNames));
  for (const Field& rule : items_of("disable", 4 * kRuleNames.size()))
    options.disabled.set(rule.choice(kRuleNames));
  const std::vector<Field> environments = items_of("environments", Options::kMostEnvironments);
  const std::vector<Field> subscriptions = items_of("subscriptions", most_subjects);
  if (options.profile != Profile::dotted && !(environments.empty() && subscriptions.empty())) {
    body.at(environments.empty() ? "subscriptions" : "environments")
        .refuse("only the dotted profile has them");
  }
  if (!environments.empty()) options.environments.clear();
  for (const Field& name : environments) {
    if (name.text().empty() || name.text().size() > Options::kLongestEnvironment)
      name.refuse(fmt::format("it must have from 1 to {} bytes", Options::kLongestEnvironment));
    options.environments.push_back(name.text());
  }
  if (subscriptions.empty() || body.find("topics")) {
    for (const Field& topic : body.at("topics").items(most_subjects))
      request.subjects.push_back({topic.short_text()});
  }
  for (const Field& name : subscriptions)
    request.subjects.push_back(subscription(name.short_text()));
  return request;
}

Json::Array describe(std::span<const Finding> findings) {
  Json::Array items;
  for (const Finding& finding : findings) {
    items.emplace_back(
        Json::Object{{"topic", finding.topic},
                     {"rule", name_of(finding.rule)},
                     {"level", kSeverityNames[static_cast<std::size_t>(severity_of(finding.rule))]},
                     {"message", finding.message},
                     {"fix", finding.fix},
                     {"corrected", finding.corrected}});
  }
  return items;
}

Json report(std::span<const Finding> findings) {
  Json::Object object;
  object.push_back({"findings", describe(findings)});
  return object;
}

}  // namespace switchyard::lint
