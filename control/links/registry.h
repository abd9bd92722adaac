// The registry of links. It commits only in `set` and `remove`. Any thread but a shard's and the
// links' own.
#pragma once

#include <functional>

#include "control/links/config/definition.h"
#include "control/store/registry.h"

namespace switchyard::links {

struct LinkSnapshot {
  std::map<std::string, std::shared_ptr<const Link>, std::less<>> links;
  bool is_active = true;
};

inline auto installed_part(const std::shared_ptr<const LinkSnapshot>& whole) { return whole; }

// A copy in which one link is set or removed.
struct LinkRevision {
  explicit LinkRevision(const LinkSnapshot& base) : next(std::make_shared<LinkSnapshot>(base)) {}

  const std::vector<Store::Write>& difference() const { return writes; }
  std::vector<std::string> summary() const { return {detail}; }
  std::shared_ptr<const LinkSnapshot> snapshot() const { return next; }
  friend std::vector<Store::Write> writes_of(const LinkRevision& revision) {
    return revision.writes;
  }

  std::shared_ptr<LinkSnapshot> next;
  std::vector<Store::Write> writes;
  std::string detail;
};

class LinkRegistry : public Registry<LinkSnapshot, LinkRevision> {
 public:
  static constexpr std::string_view kKind = "link";  // Of its entries in the store.

  using OnChange = std::function<void(std::shared_ptr<const LinkSnapshot>)>;

  explicit LinkRegistry(Store& store) : Registry(store) {}

  Result<> load();
  // It gets the present snapshot at once. From then on, each change returns only when it has.
  void install_with(OnChange on_change);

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
  // In a cluster: whether this node is to run the links, and has every definition as of then.
  void set_active(bool is_active);

 private:
  void put_in_force(LinkSnapshot changed);
};

}  // namespace switchyard::links
