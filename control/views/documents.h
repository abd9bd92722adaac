// Views, as JSON. Reading compiles them, and throws a Refusal. Any thread but a shard's.
#pragma once

#include "control/common/field.h"
#include "dataplane/views/directory.h"

namespace switchyard {

inline constexpr std::size_t kMostViews = 10'000;

struct ViewDefinition {
  std::string name;
  std::string spec;
  std::optional<std::string> within;
  std::shared_ptr<const views::View> compiled;

  Json::Object fields() const { return {{"spec", spec}, {"within", within}}; }
};

// From the body's "spec" and "within", whatever else it has. `readers` is as in View::compile.
ViewDefinition compile_view(const Field& body, std::size_t readers);
// It takes back what a GET gave, and passes over the figures in it.
ViewDefinition read_view(const std::string& name, const Field& body, std::size_t readers);
// Those of a document of rules, in its order. Nothing when it has no such section.
std::optional<std::vector<ViewDefinition>> read_views(const Json& rules, std::size_t readers);

}  // namespace switchyard
