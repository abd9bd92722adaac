// What the control plane keeps across restarts: named entries of several kinds, and the audit
// trail. Any thread.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dataplane/api/settings.h"

namespace switchyard {

struct AuditRecord {
  std::int64_t id = 0;  // The store gives it. Later records have greater ones.
  WallTime at = wall_time_now();
  std::string actor;  // The token's name.
  std::string action;
  std::string subject;
  std::string detail;
};

class Store {
 public:
  static constexpr std::int64_t kMostAuditRecords = 10'000;

  // The store gives a kind no meaning, so a new one needs no migration.
  struct Write {
    std::string_view kind;
    std::string name;
    std::optional<std::string> value;  // Nothing: remove the entry.
  };
  using Visit = std::function<void(std::string_view name, std::string_view value)>;

  virtual ~Store() = default;

  // `visit` must not call the store.
  virtual Result<> read(std::string_view kind, const Visit& visit) = 0;
  // Those that have an entry.
  virtual Result<std::vector<std::string>> kinds() = 0;
  // All of it is durable on return, or none of it has happened.
  // A record without an action is left out.
  virtual Result<> commit(std::span<const Write> writes, const AuditRecord& record) = 0;
  // The newest first.
  virtual Result<std::vector<AuditRecord>> audit(std::int64_t before_id, std::size_t limit) = 0;
};

}  // namespace switchyard
