#include "control/cli/registries.h"

namespace switchyard {

Result<> Registries::load(const std::filesystem::path& initial_rules) {
  const auto apply = [&](const std::string& actor, const Json& document) {
    events.apply(actor, document, views, streams, access, {});
    took_initial_rules = true;
  };
  Result<> loaded = streams.load();
  if (loaded) loaded = views.load();
  if (loaded) loaded = events.load();
  if (loaded) loaded = access.load(initial_rules, apply);
  if (loaded) loaded = links.load();
  return loaded ? tokens.load() : loaded;
}

void Registries::follow(std::span<const Store::Write> writes) {
  streams.follow(writes);
  access.follow(writes);
  views.follow(writes);
  events.follow(writes);
  tokens.follow(writes);
  or_refuse(links.follow(writes), Status::failed);
}

void Registries::close() {
  links.close();
  events.close();
  views.close();
  access.close();
  streams.close();
}

}  // namespace switchyard
