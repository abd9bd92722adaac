// Every kind of rule that the store holds. The main thread loads and closes them.
#pragma once

#include "control/catalog/registry.h"
#include "control/links/registry.h"
#include "control/rules/tokens.h"

namespace switchyard {

struct Registries {
  Registries(Store& store, std::size_t shards, const std::string& admin_token)
      : streams(store), views(store, shards), events(store, shards), access(store), links(store),
        tokens(store, admin_token) {}

  // `initial_rules` are applied to a store that has never changed.
  Result<> load(const std::filesystem::path& initial_rules);
  // Puts in force what another node has committed. It throws a Refusal if it cannot.
  void follow(std::span<const Store::Write> writes);
  void close();

  StreamRegistry streams;
  ViewRegistry views;
  EventRegistry events;
  AccessRegistry access;
  links::LinkRegistry links;
  Tokens tokens;
  bool took_initial_rules = false;
};

}  // namespace switchyard
