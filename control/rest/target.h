// The path and the query of a request, decoded. What is wrong throws a Refusal. Any thread.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace switchyard {

// Split at each slash, and then decoded, so that %2F stays inside its segment.
std::vector<std::string> parse_path(std::string_view target);

class Query {
 public:
  // As in a form, `+` is a space.
  explicit Query(std::string_view target);

  void allow_only(const std::vector<std::string_view>& names) const;
  std::optional<std::string> find(const std::string& name) const;
  std::string at(const std::string& name) const;
  std::optional<bool> flag(const std::string& name) const;

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace switchyard
