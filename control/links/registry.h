// Holds the links' definitions, and makes each change first durable and then effective. A change
// that is refused throws a Refusal, and leaves everything as it was. It commits only in `set` and
// `remove`. Any thread but a shard's and the links' own.
#pragma once

#include <functional>

#include "control/links/config/definition.h"
#include "control/rules/current.h"
#include "control/store/store.h"

namespace switchyard::links {

struct LinkBook {
  std::map<std::string, std::shared_ptr<const Link>, std::less<>> links;
  bool is_active = true;
};

class LinkRegistry {
 public:
  static constexpr std::string_view kKind = "link";  // Of its entries in the store.

  using Install = std::function<void(std::shared_ptr<const LinkBook>)>;

  explicit LinkRegistry(Store& store) : store_(store) {}

  Result<> load();
  // It gets the present book at once. From then on, each change returns only when it has.
  void install_with(Install install);
  void close() { book_.close(); }

  std::shared_ptr<const LinkBook> book() const { return book_.get(); }

  struct Outcome {
    std::shared_ptr<const Link> link;
    bool is_new = false;
  };
  // `actor` is for the audit trail. What changes nothing is neither recorded nor installed.
  Outcome set(const std::string& actor, const std::string& name, const Field& body);
  void remove(const std::string& actor, const std::string& name);

  // Takes up what another node has committed, and passes over writes of other kinds. After an
  // error nothing has changed.
  Result<> follow(std::span<const Store::Write> writes);
  // Only one node of a cluster may run the links, or each message would cross once for each. One
  // that is not active neither dials nor accepts, and keeps its spools.
  void set_active(bool is_active);

 private:
  void put_in_force(LinkBook changed);

  Store& store_;
  Install install_;
  Current<LinkBook> book_;
};

}  // namespace switchyard::links
